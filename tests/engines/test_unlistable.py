"""A directory that catfs cannot list makes every reader fail, and never passes for an empty one."""

import errno
import os

import duckdb
import pytest
from support import manual
from support.manual import READ_ERRORS, READERS
from support.rows import ids, rows_of

TRIPWIRE = "CANNOT-LIST-see-errors.log.parquet"
REFUSAL = "CANNOT-LIST-see-errors.log|Operation not supported"

CASES = {
    "table": ([".", "."], "."),
    "partitioned table": (["p=1", "p=2"], "."),
    "partition": (["p=1", "p=2", "p=3"], "p=2"),
    "upper partition": (["p=1/q=1", "p=2/q=1"], "p=2"),
}


def mark_as_hudi(layouts, directory):
    (directory / ".hoodie").mkdir()
    (directory / ".hoodie/hoodie.properties").write_text("hoodie.table.name=t\n")
    layouts.sync()


@pytest.fixture(params=CASES)
def broken(request, layouts):
    """A table that broke after it was listed, so that the caches hold the listing from before."""
    directories, victim = CASES[request.param]
    table = layouts.of_directories(*directories)
    assert len(list(table.path.rglob("*.parquet"))) == len(directories)
    mark_as_hudi(layouts, table.location / victim)
    return table


def test_listing_is_one_unopenable_file_and_then_an_error(layouts):
    table = layouts.of_directories(".")
    mark_as_hudi(layouts, table.location)
    with os.scandir(table.path) as entries:
        assert next(entries).name == TRIPWIRE
        with pytest.raises(OSError) as listing:
            next(entries)
    with pytest.raises(OSError) as opening:
        (table.path / TRIPWIRE).read_bytes()
    assert listing.value.errno == opening.value.errno == errno.EOPNOTSUPP
    assert str(table.location) in (layouts.mount.path / ".meta/errors.log").read_text()


@pytest.mark.parametrize("call", [manual.short_call, manual.exact_call])
@pytest.mark.parametrize("reader", READERS)
def test_every_call_fails(spark, broken, reader, call):
    for _ in range(2):  # the second time, the kernel may have cached part of the listing
        with pytest.raises(READ_ERRORS):
            call(reader, broken, spark)


@pytest.mark.parametrize("action", ["collect", "count"])
def test_spark_fails_with_an_explicit_schema(spark, broken, action):
    with pytest.raises(READ_ERRORS, match=f"{REFUSAL}|CONFLICTING_PARTITION_COLUMN_NAMES"):
        getattr(spark.read.schema("id bigint").parquet(str(broken.path)), action)()


@pytest.mark.parametrize("glob", ["**", "**/*.parquet"])
def test_duckdb_fails_to_count(broken, glob):
    with pytest.raises(duckdb.Error, match=REFUSAL):
        duckdb.execute("SELECT count(*) FROM read_parquet(?)", [f"{broken.path}/{glob}"]).fetchall()


def test_partition_of_a_csv_table(spark, layouts):
    table = layouts.of_files(empty=["p=1/f.csv", "p=2/f.csv"])
    for file in table.location.glob("*/f.csv"):
        file.write_text("id\n1\n")
    mark_as_hudi(layouts, table.location / "p=2")
    with pytest.raises(READ_ERRORS, match=REFUSAL):
        spark.read.csv(str(table.path), "id int", header=True).count()
    for glob in ["**", "**/*.csv"]:
        with pytest.raises(duckdb.Error, match=REFUSAL):
            duckdb.read_csv(f"{table.path}/{glob}").fetchall()


def test_readers_that_pass_over_the_tripwire_lose_rows(spark, layouts):
    """This is why the tripwire exists, and what docs/readers.md warns of."""
    table = layouts.of_directories("p=1", "p=2")
    mark_as_hudi(layouts, table.location / "p=2")
    assert ids(rows_of(duckdb.read_parquet(f"{table.path}/*/part-*"))) == [0]
    assert ids(rows_of(spark.read.option("ignoreMissingFiles", True).parquet(str(table.path)))) == [0]
