package delta

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/reshape"
	"github.com/catfs/catfs/warehouse"
)

// vector says where a file's deletion vector is.
type vector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

func (v *vector) id() string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v.StorageType, v.PathOrInlineDv, "@", v.Offset)
}

func (v *vector) deletes(local *warehouse.Local, root string) (*logged.Deletes, error) {
	if v.StorageType == "i" {
		return &logged.Deletes{Key: v.id(), Positions: func(*reshape.File) (*roaring64.Bitmap, error) { return v.inline() }}, nil
	}
	file, err := v.path(root)
	if err != nil {
		return nil, err
	}
	return &logged.Deletes{Key: v.id(), Files: []string{file}, Positions: func(*reshape.File) (positions *roaring64.Bitmap, err error) {
		err = readFile(local, file, func(stored *io.SectionReader) error {
			positions, err = logged.ReadVector(stored, v.Offset, v.SizeInBytes, v.Cardinality)
			return err
		})
		if err != nil {
			return nil, logged.Damaged("deletion vector", file, err)
		}
		return positions, nil
	}}, nil
}

func (v *vector) inline() (*roaring64.Bitmap, error) {
	data, err := decodeZ85(v.PathOrInlineDv)
	if err == nil && (v.SizeInBytes < 0 || v.SizeInBytes > int64(len(data))) {
		err = errors.New("it is shorter than the log says")
	}
	var positions *roaring64.Bitmap
	if err == nil {
		positions, err = logged.DecodeVector(data[:v.SizeInBytes], v.Cardinality)
	}
	if err != nil {
		return nil, fmt.Errorf("its deletion vector in the log cannot be read: %w: restore the log", err)
	}
	return positions, nil
}

func (v *vector) path(root string) (string, error) {
	const encodedUUID = 20
	switch v.StorageType {
	case "p":
		return resolve(root, v.PathOrInlineDv)
	case "u":
		if len(v.PathOrInlineDv) > limit.Path {
			return "", fmt.Errorf("its path is over %d bytes: restore the log", limit.Path)
		}
		prefix := max(len(v.PathOrInlineDv)-encodedUUID, 0)
		data, err := decodeZ85(v.PathOrInlineDv[prefix:])
		id, idErr := uuid.FromBytes(data)
		if err != nil || idErr != nil {
			return "", fmt.Errorf("%.200q does not name a file: restore the log", v.PathOrInlineDv)
		}
		return join(root, path.Join(v.PathOrInlineDv[:prefix], "deletion_vector_"+id.String()+".bin")), nil
	}
	return "", logged.Unsupported("it is stored as %.20q", v.StorageType)
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

var errNotZ85 = errors.New("it is not Z85")

// decodeZ85 turns each five digits into four bytes.
func decodeZ85(text string) (data []byte, _ error) {
	if len(text)%5 != 0 {
		return nil, errNotZ85
	}
	for ; text != ""; text = text[5:] {
		word := uint64(0)
		for _, c := range []byte(text[:5]) {
			digit := strings.IndexByte(z85Digits, c)
			if word = word*85 + uint64(digit); digit < 0 || word > math.MaxUint32 {
				return nil, errNotZ85
			}
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, nil
}
