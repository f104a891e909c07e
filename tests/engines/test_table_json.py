"""table.json describes a table as Spark does."""

import pytest
from support import tables
from support.spark import columns_of


@pytest.mark.parametrize("name", tables.NAMES)
def test_format_and_columns(spark, written, name):
    meta = written[name].meta()
    assert meta["format"] == tables.FORMATS[name]
    expected = columns_of(tables.read_location(spark, name, written[name]))
    if meta["format"] == "orc":
        expected = expected[-1:]  # catfs reads no ORC footers, so it knows only the partition column
    assert meta["columns"] + meta["partition_columns"] == expected


@pytest.mark.parametrize("name", [name for name in tables.NAMES if name not in tables.SINKS])
def test_partition_columns_are_the_declared_ones(spark, written, name):
    declared = [column.name for column in spark.catalog.listColumns(name) if column.isPartition]
    assert [column["name"] for column in written[name].meta()["partition_columns"]] == declared


def test_bucket_ids(spark, written):
    expected = spark.sql("SELECT DISTINCT pmod(hash(id), 4) FROM sales.bucketed ORDER BY 1").collect()
    assert written["sales.bucketed"].meta()["buckets"] == {"ids": [row[0] for row in expected]}
