//go:build servers

package tests

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/catfs/catfs/tests/servers"
)

// s3Lake is a lake whose warehouse is the prefix wh of a bucket, which catfs reaches through a proxy.
type s3Lake struct {
	*lake
	bucket *servers.Bucket
	proxy  *servers.HTTPProxy
}

func newS3Lake(t *testing.T) s3Lake { return s3LakeOn(t, servers.Shared(t, servers.Seaweed)) }

func s3LakeOn(t *testing.T, server *servers.Server) s3Lake {
	return s3Lake{newLake(t), server.NewBucket(t), servers.NewHTTPProxy(t, server.Address())}
}

// s3Conf returns the keys that lead to an endpoint, each after a prefix.
func s3Conf(prefix, endpoint, accessKey, secretKey string) []string {
	return []string{prefix + "s3.endpoint=" + endpoint, prefix + "s3.region=" + servers.Region,
		prefix + "s3.access-key-id=" + accessKey, prefix + "s3.secret-access-key=" + secretKey}
}

// daemonOn returns the command that mounts a warehouse with a short poll. A later key of conf beats an earlier one.
func (l s3Lake) daemonOn(warehouse string, conf ...string) *exec.Cmd {
	args := []string{"mount", "-f", warehouse, l.point, fmt.Sprint("--conf=cache.poll=", outagePoll)}
	for _, setting := range conf {
		args = append(args, "--conf="+setting)
	}
	daemon := l.command(args...)
	daemon.Env = append(daemon.Env, "AWS_EC2_METADATA_DISABLED=true")
	return daemon
}

func (l s3Lake) mount(conf ...string) s3Lake {
	l.Helper()
	l.serve(l.daemonOn(l.bucket.Location("wh"), append(s3Conf("", l.proxy.URL(), servers.AccessKey, servers.SecretKey), conf...)...))
	return l
}

// add puts Parquet files in the warehouse.
func (l s3Lake) add(paths ...string) s3Lake {
	l.Helper()
	contents := map[string][]byte{}
	for _, path := range paths {
		contents["wh/"+path] = parquetFile(l.T, "id")
	}
	l.bucket.PutAll(contents)
	return l
}

// hadoopCatalog returns the keys of the Iceberg catalog lake, whose warehouse is the prefix ice.
func (l s3Lake) hadoopCatalog() []string {
	return []string{"catalog.lake.type=iceberg", "catalog.lake.catalog_type=hadoop", "catalog.lake.warehouse=" + l.bucket.Location("ice")}
}

// requestsDuring returns what the proxy saw while work was done over and over, and how many polls there was time for.
func (l s3Lake) requestsDuring(polls int, work func()) (_ []servers.Request, mostPolls int) {
	started := time.Now()
	for l.proxy.Reset(); time.Since(started) < time.Duration(polls)*outagePoll; time.Sleep(outagePoll / 5) {
		work()
	}
	return l.proxy.Requests(), int(time.Since(started)/outagePoll) + 2
}

// together returns a t.Run whose subtests all run at once, however few the cores, as they mostly wait. The test must call wait.
func together(t *testing.T) (run func(name string, test func(*testing.T)), wait func()) {
	var group sync.WaitGroup
	return func(name string, test func(*testing.T)) { group.Go(func() { t.Run(name, test) }) }, group.Wait
}

// appendFunc adds a file for each id to a table, in one commit.
type appendFunc func(ids ...int64)

func (l s3Lake) putRows(key string, ids []int64) (sizes []int) {
	contents := map[string][]byte{}
	for _, id := range ids {
		content := parquetFileOf(l.T, "id", id)
		contents[fmt.Sprintf("%s/%d.parquet", key, id)], sizes = content, append(sizes, len(content))
	}
	l.bucket.PutAll(contents)
	return sizes
}

func (l s3Lake) putDeltaCommit(key string, version int, actions ...string) {
	l.bucket.Put(commitPath(key, version), []byte(strings.Join(actions, "\n")+"\n"))
}

func (l s3Lake) deltaTable(key string) appendFunc {
	version, actions := 0, []string{flatDelta}
	return func(ids ...int64) {
		for i, size := range l.putRows(key, ids) {
			actions = append(actions, addAction(fmt.Sprint(ids[i], ".parquet"), fmt.Sprint(`,"size":`, size)))
		}
		l.putDeltaCommit(key, version, actions...)
		version, actions = version+1, nil
	}
}

const icebergMetadata = `{"format-version": 2, "table-uuid": "5d1c6f0e-3a52-4c0b-9d57-0f4a3b1c2d3e", "location": %[1]q,
	"last-sequence-number": %[2]d, "last-updated-ms": %[2]d, "last-column-id": 1, "last-partition-id": 999,
	"current-schema-id": 0, "schemas": [{"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "type": "long", "required": true}]}],
	"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
	"properties": {"schema.name-mapping.default": "[{\"field-id\": 1, \"names\": [\"id\"]}]"}, "current-snapshot-id": %[2]d,
	"snapshots": [{"snapshot-id": %[2]d, "sequence-number": %[2]d, "timestamp-ms": %[2]d, "summary": {"operation": "overwrite"}, "manifest-list": %[3]q}]}`

// icebergTable is laid out as by a hadoop catalog. Each version has one snapshot, with one manifest of all its files.
func (l s3Lake) icebergTable(key string) appendFunc {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true})
	var version int64
	var entries []iceberg.ManifestEntry
	return func(ids ...int64) {
		version++
		for i, size := range l.putRows(key+"/data", ids) {
			file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData,
				l.bucket.Location(fmt.Sprintf("%s/data/%d.parquet", key, ids[i])), iceberg.ParquetFile, nil, nil, nil, 1, int64(size))
			must(l.T, err)
			entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &version, nil, nil, file.Build()))
		}
		var manifest, list bytes.Buffer
		manifestKey, listKey := fmt.Sprintf("%s/metadata/m%d.avro", key, version), fmt.Sprintf("%s/metadata/snap-%d.avro", key, version)
		written, err := iceberg.WriteManifest(l.bucket.Location(manifestKey), &manifest, 2, *iceberg.UnpartitionedSpec, schema, version, entries)
		must(l.T, err)
		must(l.T, iceberg.WriteManifestList(2, &list, version, nil, &version, 0, []iceberg.ManifestFile{written}))
		l.bucket.PutAll(map[string][]byte{manifestKey: manifest.Bytes(), listKey: list.Bytes()})
		l.bucket.Put(fmt.Sprintf("%s/metadata/v%d.metadata.json", key, version), fmt.Appendf(nil, icebergMetadata, l.bucket.Location(key), version, l.bucket.Location(listKey)))
		l.bucket.Put(key+"/metadata/version-hint.text", fmt.Append(nil, version))
	}
}

// loggedTable is an Iceberg or Delta table.
type loggedTable struct {
	name, key, path string
	append          appendFunc
}

// loggedTables returns one of each kind, with no commit yet. The mount needs hadoopCatalog.
func (l s3Lake) loggedTables() []loggedTable {
	return []loggedTable{
		{"delta", "wh/delta", l.table("delta"), l.deltaTable("wh/delta")},
		{"iceberg by path", "wh/bypath", l.table("bypath"), l.icebergTable("wh/bypath")},
		{"iceberg in a catalog", "ice/n/hadoop", l.point + "/lake/n/hadoop", l.icebergTable("ice/n/hadoop")},
	}
}

func upTo(count int) (ids []int64) {
	for id := range int64(count) {
		ids = append(ids, id)
	}
	return ids
}
