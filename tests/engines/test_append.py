"""Spark and pyiceberg read the rows that `catfs append` added, prune by its metadata, and commit on top."""

import datetime
import itertools
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.exactness import assert_reads
from support.histories import COLUMNS, REGIONS
from support.mounts import catfs
from support.rows import ids, rows_of


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()

    def save(rows):
        path = tmp_path / f"{next(numbers)}.parquet"
        pq.write_table(rows, path, row_group_size=5)
        return path

    return save


def new_rows(table, count=12):
    return table.writer.values.rows(table.writer.arrow_schema(), count)


@pytest.mark.parametrize(("catalog", "version"), [("hadoop", 1), ("sql", 2), ("jdbc", 3)])
def test_files_become_one_snapshot(agreement, save, catalog, version):
    table = agreement(f"{catalog}.db.appended")
    table.writer.values.choices["region"] = REGIONS
    table.writer.sql(f"""CREATE TABLE {{t}} ({COLUMNS}) USING iceberg PARTITIONED BY (region)
        TBLPROPERTIES ('format-version' = '{version}')""")
    table.writer.insert()
    table.mount.sync()
    before, first, second = table.writer.read(), new_rows(table), new_rows(table)
    table.catfs("append", save(first), save(second.select(second.column_names[::-1])))

    assert table.rows() == before + rows_of(first) + rows_of(second)
    assert [row.operation for row in table.writer.sql("FROM {t}.snapshots")] == ["append", "append"]
    assert table.writer.totals()["total-records"] == 36
    table.writer.sql("DELETE FROM {t} WHERE id = 13")
    table.assert_engines_can_commit()
    assert 13 not in table.writer.live


TRANSFORMS = {
    "identity": "note, price, day, flag, moment",
    "bucket": "bucket(8, id), bucket(8, note), bucket(8, price), bucket(8, day), bucket(8, moment), bucket(8, bytes)",
    "truncate": "truncate(10, id), truncate(2, note), truncate(50, price)",
    "time": "year(day), day(moment), month(wall_clock)",
    "hour": "hour(moment), month(day), record.b",
}


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_partitions_are_those_of_spark(agreement, save, kind):
    ours, theirs = agreement(f"hadoop.db.{kind}_by_catfs"), agreement(f"hadoop.db.{kind}_by_spark")
    for table in ours, theirs:
        table.writer.sql(f"CREATE TABLE {{t}} ({COLUMNS}) USING iceberg PARTITIONED BY ({TRANSFORMS[kind]})")
    ours.writer.values.choices["price"] = [Decimal("-0.01"), Decimal("10.65"), Decimal("0.00"), None]
    rows = new_rows(ours)
    ours.mount.sync()
    ours.catfs("append", save(rows))
    theirs.writer.write(rows)
    query = "SELECT id, _partition FROM {t} ORDER BY id"
    assert ours.writer.sql(query) == theirs.writer.sql(query)
    assert ours.writer.read() == rows_of(rows)


def test_filters_lose_no_rows(agreement, save):
    """Engines skip files by the bounds and counts in the manifest, so wrong ones would hide rows."""
    table = agreement("sql.db.filtered")
    table.catfs("create", "--columns", COLUMNS)
    batches = [new_rows(table, 7) for _ in range(3)]
    table.catfs("append", *map(save, batches))
    rows, scan = rows_of(pa.concat_tables(batches)), table.in_pyiceberg().scan
    for column in "id", "n", "price", "wide", "note", "flag", "day", "wall_clock":
        for value in {row[column] for row in rows}:
            literal = value.isoformat() if isinstance(value, datetime.date) else value
            condition = f"{column} is null" if value is None else f"{column} = '{literal}'"
            found = scan(condition, selected_fields=("id", column)).to_arrow()
            assert ids(rows_of(found)) == [row["id"] for row in rows if row[column] == value], condition


def test_files_of_each_engine(spark, agreement, tmp_path):
    """Each has its own names for the levels of a list, and Spark's timestamps are INT96."""
    table = agreement("sql.db.from_engines")
    table.catfs("create", "--columns", COLUMNS)
    batches = [new_rows(table) for _ in range(3)]
    spark.createDataFrame(batches[0]).coalesce(1).write.parquet(str(tmp_path / "spark"))
    duckdb.from_arrow(batches[1]).write_parquet(str(tmp_path / "duckdb.parquet"))
    pl.from_arrow(batches[2]).write_parquet(tmp_path / "polars.parquet")
    table.catfs("append", *tmp_path.rglob("*.parquet"))
    assert table.rows() == rows_of(pa.concat_tables(batches))


def test_the_first_file_gives_a_new_table_its_columns(agreement, save):
    table = agreement("sql.db.from_mkdir")
    table.table.path.mkdir()
    rows = pa.table({"id": [-2, -1], "tags": [["a"], None], "record": [{"a": 1.5}, None]})
    table.catfs("append", save(rows))
    assert table.rows() == rows_of(rows)
    table.assert_engines_can_commit()


def test_one_misfit_appends_nothing(agreement, save):
    table = agreement("sql.db.misfit")
    table.catfs("create", "--columns", "id bigint NOT NULL, n int")
    good = save(pa.table({"id": [1]}))
    for misfit in {"id": ["1"]}, {"id": [2], "extra": [1]}, {"id": [2, None]}, {"id": [2], "n": [2**40]}:
        assert catfs("append", table.table.path, good, save(pa.table(misfit))).returncode == 1, misfit
    assert table.writer.versions() == []
    table.catfs("append", good)
    assert table.rows() == [{"id": 1, "n": None}]


@pytest.mark.parametrize("catalog", ["hadoop", "sql"])
def test_appends_that_race_all_land(agreement, cold, save, catalog):
    table = agreement(f"{catalog}.db.raced")
    table.catfs("create", "--columns", "id bigint")
    cold.sync()
    paths = [table.table.path, cold.table(table.name).path] * 3
    with ThreadPoolExecutor(len(paths)) as pool:
        jobs = [pool.submit(cold.run, "append", path, save(pa.table({"id": [i]}))) for i, path in enumerate(paths)]
    for job in jobs:
        job.result()
    assert ids(table.rows()) == list(range(6))
    assert len(table.writer.versions()) == 6


def test_a_directory_table(spark, catalogs, save):
    table = catalogs.table("appended_directory")
    catalogs.run("create", table.path, "--columns", "id bigint, tags array<string>", "--partition-columns", "p string")
    rows = pa.table({"id": [1, 2, 3], "tags": [["a"], [], None]})
    catalogs.run("append", table.path, "--partition", "p=a%2Fb", save(rows[:1]), save(rows[1:]))
    expected = [row | {"p": "a/b"} for row in rows_of(rows)]
    assert rows_of(spark.read.parquet(str(table.location))) == expected
    assert_reads(table, expected, spark)
