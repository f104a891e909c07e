"""`catfs files` names the files that Spark reads."""

import pytest
from support import tables
from support.spark import input_files


@pytest.mark.parametrize("name", tables.NAMES)
def test_files_are_sparks_input_files(spark, written, name):
    table = written[name]
    expected = input_files(tables.read_location(spark, name, table), table.location)
    assert expected
    assert table.files() == expected


@pytest.mark.parametrize("name", tables.SINKS)
def test_sink_hides_its_orphan(written, name):
    table = written[name]
    assert {"2.compact", "3", "4"} <= {batch.name for batch in (table.location / "_spark_metadata").iterdir()}
    assert any(table.location.rglob(tables.ORPHAN))
    assert not any(table.path.rglob(tables.ORPHAN))


def test_killed_job_is_hidden_and_reported(written):
    table = written["killed"]
    assert any(table.location.glob("_temporary/0/task_*/*.parquet"))
    assert sorted(entry.name for entry in table.path.iterdir()) == table.files()
    assert any("was killed" in warning for warning in table.meta()["warnings"])


def scanned_files(spark, table):
    """Return the files that give rows. inputFiles also has summary files and empty ones, which Spark never scans."""
    frame = spark.read.schema("id bigint").parquet(str(table.location))
    paths = [row[0] for row in frame.selectExpr("input_file_name()").collect()]
    return sorted(path.removeprefix(f"file://{table.location}/") for path in paths)


@pytest.mark.parametrize(
    "paths",
    [
        ["f", "_metadata"],
        ["f", "_common_metadata"],
        ["f", "_metadata_x"],
        ["f", "_metadata=1"],
        ["_metadata=1/f", "_metadata=2/f"],
        ["_common_metadata=1/f"],
        ["p=1/f", "p=1/_metadata"],
        ["f", "g._COPYING_"],
        ["f", "g=1._COPYING_"],
        ["p=1/f", "p=2._COPYING_/f"],
        ["f", "_a=1", ".a=1", "_a", ".a"],
        ["p=1/f", ".p=2/f", "_temporary/0/p=3/f"],
    ],
    ids=" ".join,
)
def test_name_filter(spark, layouts, paths):
    table = layouts.of_files(*paths)
    assert table.files() == scanned_files(spark, table)


def test_summary_and_empty_files_are_input_files_but_not_scanned(spark, layouts):
    table = layouts.of_files("f", "_metadata", empty=["g"])
    assert input_files(spark.read.parquet(str(table.location)), table.location) == ["_metadata", "f", "g"]
    assert table.files() == scanned_files(spark, table) == ["f"]
