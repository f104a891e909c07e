package logged

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/catfs/catfs/internal/limit/limittest"
)

func encode(t testing.TB, positions *roaring64.Bitmap) []byte {
	bitmap, err := positions.ToBytes()
	if err != nil {
		t.Fatal(err)
	}
	return append(binary.LittleEndian.AppendUint32(nil, vectorMagic), bitmap...)
}

func frame(data []byte) []byte {
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...), crc32.ChecksumIEEE(data))
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// bitmapOf writes a vector of some buckets from its 16-bit words.
func bitmapOf(buckets uint64, words ...uint16) []byte {
	data, _ := binary.Append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, vectorMagic), buckets), binary.LittleEndian, words)
	return data
}

var badBitmaps = map[string]struct {
	data []byte
	rows int64
}{
	"values out of order":     {bitmapOf(1, 0, 0, cookieWithoutRuns, 0, 1, 0, 0, 1, 0, 0, 9, 2), 2},
	"a value twice":           {bitmapOf(1, 0, 0, cookieWithoutRuns, 0, 1, 0, 0, 1, 0, 0, 2, 2), 2},
	"containers out of order": {bitmapOf(1, 0, 0, cookieWithoutRuns, 0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 5, 5), 2},
	"buckets out of order":    {bitmapOf(2, 1, 0, cookieWithoutRuns, 0, 1, 0, 0, 0, 0, 0, 5, 0, 0, cookieWithoutRuns, 0, 1, 0, 0, 0, 0, 0, 5), 2},
	"runs that overlap":       {bitmapOf(1, 0, 0, cookieWithRuns, 0, 1, 0x0500, 0x0200, 0x0100, 0x0200, 0x0200, 0x0200, 0), 6},
	"a bitset with no bits":   {append(bitmapOf(1, 0, 0, cookieWithoutRuns, 0, 1, 0, 0, 4999, 0, 0), make([]byte, bitsetBytes)...), 5000},
	"buckets that are absent": {append(bitmapOf(1<<20), make([]byte, 1<<20)...), 1},
}

func TestBadBitmapsAreRefused(t *testing.T) {
	for name, test := range badBitmaps {
		t.Run(name, func(t *testing.T) {
			limittest.Refused(t, limittest.MiB, func() error { _, err := DecodeVector(test.data, test.rows); return err }, "out of order")
		})
	}
	withEmptyBucket := bitmapOf(2, 0, 0, cookieWithoutRuns, 0, 0, 0, 1, 0, cookieWithoutRuns, 0, 1, 0, 0, 0, 0, 0, 5)
	if positions, err := DecodeVector(withEmptyBucket, 1); err != nil || !positions.Contains(1<<32+5) {
		t.Errorf("after an empty bucket: %v, %v", positions, err)
	}
}

func TestAVectorThatClaimsAHugeFile(t *testing.T) {
	file, err := os.Open(limittest.Sparse(t, t.TempDir()+"/vector.bin", ""))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	limittest.Refused(t, limittest.MiB, func() error {
		_, err := ReadVector(io.NewSectionReader(file, 0, 1<<40), 1, 1<<39, 1)
		return err
	}, "over 256 MiB")
}

// FuzzVector reads its input twice. As a recipe for a bitmap, that must come back whole, and no damaged copy may pass.
// As a vector, it must be refused, or else give the rows that it claims, in order, however they are asked for.
func FuzzVector(f *testing.F) {
	mixed := roaring64.BitmapOf(1, 70_000, 1<<17, 1<<18, 1<<33)
	f.Add(encode(f, mixed), uint16(5))
	mixed.AddRange(10, 500)
	mixed.RunOptimize()
	f.Add(encode(f, mixed), uint16(495))
	f.Add([]byte{0, 0, 255, 1, 1, 7, 200, 0, 255, 255, 255, 2}, uint16(0))
	for _, test := range badBitmaps {
		f.Add(test.data[:min(len(test.data), 100)], uint16(test.rows))
	}
	f.Fuzz(func(t *testing.T, data []byte, number uint16) {
		checkRoundTrip(t, data[:min(len(data), 32)], int(number))
		positions, err := DecodeVector(data, int64(number))
		if err != nil {
			return
		}
		rows := positions.ToArray()
		if len(rows) != int(number) || !slices.IsSorted(rows) || len(slices.Compact(slices.Clone(rows))) != len(rows) {
			t.Fatalf("%d rows are claimed, and it has %v", number, rows)
		}
		for i := 0; i < len(rows); i += 1 + len(rows)/64 {
			it := positions.Iterator()
			if it.AdvanceIfNeeded(rows[i]); !positions.Contains(rows[i]) || !it.HasNext() || it.Next() != rows[i] {
				t.Fatalf("the row %d is not found", rows[i])
			}
		}
	})
}

func checkRoundTrip(t *testing.T, recipe []byte, number int) {
	want := roaring64.New()
	for ; len(recipe) >= 4; recipe = recipe[4:] {
		first := uint64(recipe[0]%3)<<32 | uint64(recipe[1])<<12
		if want.AddRange(first, first+uint64(recipe[2])<<(recipe[3]%8)); recipe[3]&8 != 0 {
			want.Flip(first+1, first+3)
		}
	}
	if number%2 == 0 {
		want.RunOptimize()
	}
	data, count := encode(t, want), int64(want.GetCardinality())
	stored := append([]byte{1}, frame(data)...)
	if got, err := ReadVector(section(stored), 1, int64(len(data)), count); err != nil || !got.Equals(want) {
		t.Fatalf("%d rows did not come back: %v", count, err)
	}
	if _, err := DecodeVector(data[:number%len(data)], count); err == nil {
		t.Fatal("it passes when it is cut short")
	}
	stored[1+number%(len(stored)-1)] ^= 1 << (number % 8)
	if _, err := ReadVector(section(stored), 1, int64(len(data)), count); err == nil {
		t.Fatal("it passes with a wrong bit")
	}
}
