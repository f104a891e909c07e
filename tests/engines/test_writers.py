"""Engines write through the mount, with the calls of docs/writers.md, and get what a plain disk gives them."""

import json
import re
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from support.mounts import catfs, mounted
from support.rows import ids, rows_of

PAGE = (Path(__file__).parents[2] / "docs/writers.md").read_text(encoding="utf-8")
CALLS = dict(re.findall(r"## ([^\n]+)\n(?:(?!\n## ).)*?```python\n(.*?)```", PAGE, re.DOTALL))
TAG_RECIPE = CALLS.pop("A read that must outlast an overwrite")
assert list(CALLS) == ["Spark", "DuckDB", "pyarrow", "Polars"]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    with mounted(tmp_path_factory.mktemp("written"), tmp_path_factory.mktemp("mount")) as mount:
        yield mount


def batch(first, days):
    return pa.Table.from_pylist([{"id": first + i, "dt": day} for i, day in enumerate(days * 2)])


def frame(spark, rows):
    return spark.createDataFrame(rows.to_pylist(), "id bigint, dt string")


def read(path):
    return rows_of(duckdb.read_parquet(f"{path}/**/*.parquet", hive_partitioning=True))


def write(engine, spark, rows, path):
    data = {"Spark": lambda: frame(spark, rows), "Polars": lambda: pl.from_arrow(rows)}.get(engine, lambda: rows)()
    exec(CALLS[engine], {"rows": data, "table": str(path)})


def errors_log(lake):
    return (lake.path / ".meta/errors.log").read_text()


@pytest.mark.parametrize("engine", CALLS)
def test_a_partitioned_table_is_written_and_overwritten(engine, spark, lake, tmp_path):
    table, logged = lake.table(f"by_{engine.lower()}"), errors_log(lake)
    for rows in batch(0, ["a", "b"]), batch(10, ["b", "c"]):
        for path in table.path, tmp_path / "plain":
            write(engine, spark, rows, path)
        assert read(table.path) == read(tmp_path / "plain")
        assert set(rows["id"].to_pylist()) <= set(ids(read(table.path)))
    assert catfs("check", table.path).returncode == 0
    assert errors_log(lake) == logged

    removals = json.loads(lake.run("trash", "list", "--json", table.path))
    kept = [item["kept_at"] for removal in removals for item in removal["items"] if item["path"].endswith(".parquet")]
    lost = ids(rows_of(duckdb.read_parquet(kept, hive_partitioning=False).select("id")))
    assert sorted(lost + ids(read(table.path))) == [0, 1, 2, 3, 10, 11, 12, 13]


def append(writer, path):
    writer.mode("append").parquet(path)


def overwrite(writer, path):
    writer.mode("overwrite").parquet(path)


def overwrite_dynamically(writer, path):
    writer.mode("overwrite").option("partitionOverwriteMode", "dynamic").parquet(path)


MODES = {
    append: [0, 1, 2, 3, 10, 11, 12, 13],
    overwrite: [10, 11, 12, 13],
    overwrite_dynamically: [0, 2, 10, 11, 12, 13],
}


@pytest.mark.parametrize("place", ["path", "location"], ids=["through", "behind"])
@pytest.mark.parametrize("mode", MODES)
def test_sparks_modes_leave_a_long_read_of_a_tag_whole(mode, place, spark, lake, tmp_path):
    table, plain = lake.table(f"{mode.__name__}_{place}"), str(tmp_path / "plain")
    lake.run("create", table.path, "--partition-columns", "dt string", "--property", "owner=ops")
    for path in str(table.path), plain:
        append(frame(spark, batch(0, ["a", "b"])).write.partitionBy("dt"), path)
    before, names = table.meta(), {"table": str(table.path), "spark": spark}
    exec(TAG_RECIPE, names)
    # Spark reads each later partition only when the iterator gets there.
    reader = names["frame"].repartition(1).union(names["frame"]).toLocalIterator()
    seen = [next(reader).id]

    for path in str(getattr(table, place)), plain:
        mode(frame(spark, batch(10, ["b", "c"])).write.partitionBy("dt"), path)
    if place == "location":
        lake.run("sync", lake.path)

    assert sorted(seen + [row.id for row in reader]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert rows_of(spark.read.parquet(str(table.path))) == rows_of(spark.read.parquet(plain))
    assert ids(read(table.path)) == MODES[mode]
    assert [table.meta()[key] for key in ("id", "properties", "warnings")] == [before["id"], {"owner": "ops"}, []]


@pytest.mark.parametrize("mode", MODES)
def test_spark_writes_a_table_whose_partitions_are_tracked(mode, spark, lake):
    table = lake.table(f"tracked_{mode.__name__}")
    lake.run("create", table.path, "--partition-columns", "dt string", "--track-partitions")
    append(frame(spark, batch(0, ["a", "b"])).write.partitionBy("dt"), str(table.path))
    mode(frame(spark, batch(10, ["b", "c"])).write.partitionBy("dt"), str(table.path))
    assert ids(rows_of(spark.read.parquet(str(table.path)))) == MODES[mode]
    assert (table.meta()["tracks_partitions"], table.meta()["warnings"]) == (True, [])


def test_a_declared_definition_reads_in_spark(spark, lake):
    """A declared string keeps 04, and a filter on 4 matches nothing. A tracked partition is read from where it is."""
    table = lake.table("declared")
    frame(spark, batch(0, ["04", "5"])).write.partitionBy("dt").parquet(str(table.path))
    columns = "id bigint COMMENT 'it\\'s', note string DEFAULT 'none'"
    lake.run("alter", table.path, "--columns", columns, "--partition-columns", "dt string", "--track-partitions")
    lake.run("alter", table.path, "--property", "comment=a'b", "--property", "owner=ops", "--property", "k=v")
    (table.location / "dt=5").rename(table.location / "elsewhere")
    lake.run("alter", table.path / "dt=5", "--location", table.location / "elsewhere")
    try:
        for statement in (table.path / ".meta/schema.sql").read_text().split(";\n")[:-1]:
            spark.sql(statement)
        assert [row["dt"] for row in rows_of(spark.table("declared"))] == ["04", "5", "04", "5"]
        assert spark.table("declared").where("dt = '4'").count() == 0
    finally:
        spark.sql("DROP TABLE IF EXISTS declared")
