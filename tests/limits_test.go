package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/limit/limittest"
)

// zippedBlanks is gzip that expands to some mebibytes.
func zippedBlanks(t *testing.T, mebibytes int) []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, err := w.Write(bytes.Repeat([]byte(" "), limittest.MiB))
	must(t, errors.Join(err, w.Close()))
	return bytes.Repeat(member.Bytes(), mebibytes)
}

func nestedDelta(structs int) string {
	return deltaProtocol + "\n" + deltaMetadata("", "", limittest.Nest(`{"name":"a","type":{"type":"struct","fields":[`, idField, "]}}", structs))
}

func TestInputPastTheLimitsFailsAlone(t *testing.T) {
	l := newLake(t)
	l.commitDelta("good", 0, flatDelta, l.data("good", "a.parquet", "", 1))
	l.add("plain/a.parquet")
	limittest.Sparse(t, l.disk(commitPath("commit", 0)), flatDelta)
	l.commitDelta("schema", 0, nestedDelta(3000))
	vector := fmt.Sprintf(`,"deletionVector":{"storageType":"p","pathOrInlineDv":%q,"offset":1,"sizeInBytes":%d,"cardinality":1}`,
		limittest.Sparse(t, l.disk("vector/v.bin"), ""), 1<<39)
	l.commitDelta("vector", 0, flatDelta, l.data("vector", "a.parquet", vector, 1))
	limittest.Sparse(t, l.disk("metadata/metadata/v1.metadata.json"), "{")
	l.write("zipped/metadata/v1.gz.metadata.json", zippedBlanks(t, 8<<10))
	l.write("nested/metadata/v1.metadata.json", []byte(`{"schema":`+limittest.Nest(`{"type":"list","element":`, `"int"`, "}", 9000)+"}"))
	limittest.Sparse(t, l.disk("sink/_spark_metadata/0"), "v1\n")
	l.mount()
	pid := l.status().PID

	for table, want := range map[string]struct {
		errno unix.Errno
		words string
	}{
		"commit": {unix.EIO, "over 16 GiB"}, "schema": {unix.EOPNOTSUPP, "nested over 500 deep"}, "sink": {unix.EIO, "a line of over 1 MiB"},
		"metadata": {unix.EOPNOTSUPP, "over 512 MiB"}, "zipped": {unix.EOPNOTSUPP, "over 512 MiB"}, "nested": {unix.EIO, "nested over 500 deep"},
	} {
		l.wantRefusal(l.table(table), want.errno, want.words)
		l.wantIDs(l.table("good"), "id", 1)
	}
	l.fails(1, "over 256 MiB", "cat", "vector")
	l.refused(os.WriteFile(l.table("plain/.meta/table.toml"), []byte("columns = "+strings.Repeat("[", 4<<20-10)), 0o644), unix.EINVAL, "nested over 32 deep")
	l.fails(1, "nested more than 100 deep", "files", "good", "--where", strings.Repeat("(", 100_000))
	l.wantText(l.ok("files", "good", "--where", "id in ("+strings.Repeat("1234567, ", 10_000)+"1)"), "a.parquet")
	l.wantFiles("plain", "a.parquet")

	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(l.read(fmt.Sprintf("/proc/%d/status", pid)))[1])
	must(t, err)
	if t.Logf("the daemon held at most %d MiB", peak>>10); uint64(peak)<<10 > limittest.Cap(384*limittest.MiB) {
		t.Error("that is over the cap")
	}
}

func TestInputAtTheLimitsIsServed(t *testing.T) {
	l := newLake(t)
	l.commitDelta("nested", 0, nestedDelta(100))
	for i := range limit.PartitionColumns + 20 {
		l.write(fmt.Sprintf("wide/k%03d=1/f.parquet", i), parquetFileOf(t, "id", int64(i)))
	}
	l.wantText(l.mount().read(l.point+"/.meta/duckdb.sql"), "nested")
	l.wantText(l.describe("wide").warned(), "over 100 partition columns")
	l.shows(`catfs cat wide | wc -l; catfs head wide -n 110 | wc -l; catfs files wide --where 'k007 = 1' | wc -l`, "121 111 1")

	l = newLake(t).mount() // with no script to keep fresh, whose cost grows with the square of the depth
	l.commitDelta("deep", 0, nestedDelta(limit.Depth-1))
	l.ok("sync")
	if d := l.describe("deep"); len(d.Columns) != 1 || strings.Count(d.Columns[0].Type, "struct<") != limit.Depth-1 {
		t.Errorf("the deep table is described as %.200v", d)
	}
}
