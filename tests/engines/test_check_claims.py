"""What `catfs check` says of the engines is true, and its remedies work."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import manual
from support.layouts import NULL
from support.manual import READ_ERRORS, READERS
from support.mounts import mounted
from support.rows import ids, rows_of


def hive(**types):
    return ds.partitioning(pa.schema(types), flavor="hive")


def what_spark_does(spark, table):
    """Return the verb that a message should use, or None if Spark reads every row and column."""
    try:
        frame = spark.read.schema("id bigint").parquet(str(table.path))
        rows = frame.collect()
    except READ_ERRORS:
        return "rejects"
    if len(rows) < len(table.files()):
        return "skips"
    return "stops" if len(frame.columns) - 1 < len(table.meta()["partition_columns"]) else None


@pytest.mark.parametrize(
    "directories",
    [
        ["x", "y"],
        [".", "x"],
        [".", "a=1"],
        ["x", "a=1"],
        ["a=1", "b=1"],
        ["a=1/b=1", "b=2/a=2"],
        ["a=1", "a=2/b=1"],
        ["a=1", "A=2"],
        ["a=1/x", "a=2/y"],
        ["a=1", "a=1/x"],
        ["x/a=1", "x/a=2"],
        ["x/a=1", "y/a=2"],
        ["x/a=1", "a=2"],
        ["a=1/x/b=1", "a=1/x/b=2"],
        ["a=1/x/b=1", "a=2/x/b=2"],
        ["=1"],
        ["a=", "a=x"],
        ["a=1/a=2"],
    ],
    ids=" ".join,
)
def test_layout_message_says_what_spark_does(spark, layouts, directories):
    table = layouts.of_directories(*directories)
    said = set(re.findall(r"^Spark (rejects|skips|stops)", table.problems(), re.MULTILINE))
    assert said == {what_spark_does(spark, table)} - {None}


def test_recursive_lookup_reads_subdirectories(spark, layouts):
    table = layouts.of_directories(".", "x", "y/z")
    assert "recursiveFileLookup" in table.problems()
    assert ids(rows_of(spark.read.parquet(str(table.path), recursiveFileLookup=True))) == [0, 1, 2]


def test_renaming_an_empty_value(spark, layouts):
    table = layouts.of_directories("a=", "a=x")
    name = re.search(r"rename the directory to (\S+)", table.problems())[1]
    (table.location / "a=").rename(table.location / name)
    layouts.sync()
    assert manual.short_call("Spark", table, spark) == [{"id": 0, "a": None}, {"id": 1, "a": "x"}]


@pytest.mark.parametrize("reader", READERS)
def test_only_spark_ignores_the_case_of_a_column(spark, layouts, reader):
    table = layouts.of_directories("a=1", "A=2")
    assert "only Spark takes" in table.problems()
    try:
        values = [list(row.values()) for row in manual.short_call(reader, table, spark)]
    except READ_ERRORS:
        values = None
    assert (values == [[0, 1], [1, 2]]) == (reader == "Spark")


@pytest.mark.parametrize("read", [pq.read_table, pd.read_parquet])
def test_underscore_directories_are_skipped(layouts, read):
    table = layouts.of_directories("_year=2020")
    assert "pass ignore_prefixes=[]" in table.problems()
    assert rows_of(read(table.path)) == []
    assert rows_of(read(table.path, ignore_prefixes=[])) == [{"id": 0, "_year": 2020}]


def test_pandas_fails_on_a_null_partition(layouts):
    table = layouts.of_directories("p=a", f"p={NULL}")
    assert "pandas fails on the null partition" in table.problems()
    with pytest.raises(pa.ArrowInvalid):
        pd.read_parquet(table.path)
    rows = rows_of(pd.read_parquet(table.path, partitioning=hive(p=pa.string())))
    assert rows == [{"id": 0, "p": "a"}, {"id": 1, "p": None}]


@pytest.mark.parametrize("values", [["007", "010"], ["01001", "2A001"], ["7", "10"]], ids=" ".join)
def test_leading_zeros_are_reported_when_a_reader_drops_them(spark, layouts, values):
    table = layouts.of_directories(*(f"code={value}" for value in values))
    dropped = any([str(row["code"]) for row in manual.short_call(r, table, spark)] != values for r in READERS)
    assert ("drop the leading zeros" in table.problems()) == dropped


@pytest.mark.parametrize("values", [["1e3"], ["1d"], ["+1"], ["1."], ["1.5"], ["1e3", "2f9", "abc"]], ids=" ".join)
def test_lost_spelling_is_reported_when_spark_loses_it(spark, layouts, values):
    table = layouts.of_directories(*(f"code={value}" for value in values))
    lost = [str(row["code"]) for row in manual.short_call("Spark", table, spark)] != values
    assert ("loses its spelling" in table.problems()) == lost
    assert [row["code"] for row in manual.exact_call("Spark", table, spark, manual.CODE_IS_A_STRING)] == values


@pytest.mark.parametrize("reader", READERS)
def test_unescaping_a_directory_stops_the_garbling(spark, layouts, reader):
    table = layouts.of_directories("p=%C3%A9")
    assert "garbles the value" in table.problems()
    (table.location / "p=%C3%A9").rename(table.location / "p=é")
    layouts.sync()
    assert manual.short_call(reader, table, spark) == [{"id": 0, "p": "é"}]


def test_column_in_both_the_path_and_the_files(spark, layouts):
    table = layouts.of_directories("id=7")
    assert "both a partition column and in the files" in table.problems()
    assert manual.short_call("Spark", table, spark) == [{"id": 7}]
    with pytest.raises(pa.ArrowTypeError):
        pq.read_table(table.path)
    assert pq.read_table(table.path, partitioning=hive(id=pa.int64())).num_rows == 1


def test_empty_file_message_names_the_readers_that_fail(spark, layouts):
    # Spark takes the columns from the first file by name.
    table = layouts.of_files("b.parquet", empty=["a.parquet"])
    failing = []
    for reader in READERS:
        try:
            assert manual.short_call(reader, table, spark) == [{"id": 0}]
        except READ_ERRORS:
            failing.append(reader)
    assert failing == ["Spark", "DuckDB", "pyarrow", "pandas"]
    assert "the file is empty" in table.problems()
    assert "other than Spark" not in table.problems()


@pytest.mark.parametrize("reader", READERS)
def test_hiding_empty_files(spark, layouts, tmp_path, reader):
    name = layouts.of_files("b.parquet", empty=["a.parquet"]).path.name
    with mounted(layouts.mount.warehouse, tmp_path, "--conf", "hide_empty_files=true") as mount:
        assert manual.short_call(reader, mount.table(name), spark) == [{"id": 0}]
