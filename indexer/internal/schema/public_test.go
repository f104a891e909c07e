package schema

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sparkTypes are the column types that Spark 4.1 reads from files of apache/parquet-testing.
var sparkTypes = map[string]string{
	"alltypes_dictionary.parquet":            "int boolean int int int bigint float double binary binary timestamp",
	"alltypes_plain.parquet":                 "int boolean int int int bigint float double binary binary timestamp",
	"binary.parquet":                         "binary",
	"byte_array_decimal.parquet":             "decimal(4,2)",
	"byte_stream_split.zstd.parquet":         "float double",
	"datapage_v2.snappy.parquet":             "string int double boolean array<int>",
	"delta_encoding_optional_column.parquet": strings.Repeat("bigint ", 9) + strings.Repeat("string ", 7) + "string",
	"fixed_length_decimal.parquet":           "decimal(25,2)",
	"hadoop_lz4_compressed.parquet":          "bigint binary double",
	"int32_with_null_pages.parquet":          "int",
	"int96_from_spark.parquet":               "timestamp",
	"list_columns.parquet":                   "array<bigint> array<string>",
	"lz4_raw_compressed.parquet":             "bigint binary double",
	"nan_in_stats.parquet":                   "double",
	"nested_lists.snappy.parquet":            "array<array<array<string>>> int",
	"nested_maps.snappy.parquet":             "map<string,map<int,boolean>> int double",
	"nullable.impala.parquet":                "bigint array<int> array<array<int>> map<string,int> array<map<string,int>> struct<A:int,b:array<int>,C:struct<d:array<array<struct<E:int,F:string>>>>,g:map<string,struct<H:struct<i:array<double>>>>>",
	"nulls.snappy.parquet":                   "struct<b_c_int:int>",
	"old_list_structure.parquet":             "array<array<int>>",
	"repeated_no_annotation.parquet":         "int struct<phone:array<struct<number:bigint,kind:string>>>",
	"rle_boolean_encoding.parquet":           "boolean",
}

func TestPublicParquetFiles(t *testing.T) {
	root := os.Getenv("CATFS_PUBLIC_DATA")
	if root == "" {
		t.Skip("CATFS_PUBLIC_DATA is not set")
	}
	listing, err := os.ReadFile(filepath.Join(root, "parquet.tsv"))
	must(t, err)
	lines := strings.Split(strings.TrimSpace(string(listing)), "\n")[1:]
	equal(t, "files listed", len(lines), len(sparkTypes))
	for _, line := range lines {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name, wantNames := fields[0], fields[2]
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(root, "parquet", name))
			must(t, err)
			table := infer(name, string(data))
			var types []string
			for _, column := range table.Columns {
				types = append(types, column.Type)
			}
			equal(t, "names", strings.Join(columnNames(table.Columns), ","), wantNames)
			equal(t, "types", strings.Join(types, " "), sparkTypes[name])
			wantWarnings(t, table)
			must(t, table.Check(memoryFile("000000_0", string(data))))
			if err := table.Check(memoryFile(name, string(data[:len(data)-1]))); !errors.Is(err, ErrUnreadable) {
				t.Errorf("a truncated copy gives %v, want ErrUnreadable", err)
			}
		})
	}
}
