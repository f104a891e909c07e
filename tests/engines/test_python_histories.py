"""Tables that pyiceberg and deltalake write read as plain Parquet, at every version, as those libraries read them."""

import datetime

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import DoubleType, LongType, StringType
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DataType
from support.exactness import assert_reads
from support.histories import COLUMNS, REGIONS, History, insert
from support.values import DATES, Values
from support.writers import NULL_READS_AS_EMPTY, Deltalake, PyIceberg


@pytest.fixture(scope="module")
def schema(spark):
    return to_arrow_schema(DataType.fromDDL(COLUMNS))


def update_schema(method, *args):
    def step(writer):
        getattr(writer.table.update_schema(), method)(*args).commit()

    step.__name__ = f"{method}{args}"
    return step


@pytest.mark.parametrize(("version", "seed"), [(1, 1), (2, 2)])
def test_pyiceberg(spark, lakehouse, catalogs, cold, schema, version, seed):
    writer = PyIceberg(lakehouse.pyiceberg, f"sql.db.pyiceberg_{seed}", Values(seed, region=REGIONS))
    table = lakehouse.pyiceberg.create_table(f"db.pyiceberg_{seed}", schema, properties={"format-version": version})

    def delete(writer):
        writer.table.delete(writer.some())

    def overwrite(writer):
        writer.table.overwrite(writer.values.rows(writer.arrow_schema(), 12))

    def partition(writer):
        writer.table.update_spec().add_identity("region").add_field("id", BucketTransform(2), "bucket").commit()

    history = History(spark, catalogs, writer)
    history.play(insert)
    history.shuffle(
        [delete, overwrite],
        [partition, insert],
        [update_schema("delete_column", "note"), update_schema("add_column", "note", StringType())],
        [update_schema("rename_column", "record.a", "first"), update_schema("move_first", "flag")],
        [update_schema("update_column", "n", LongType()), update_schema("update_column", "ratio", DoubleType())],
    )
    history.finish(cold)
    assert table.format_version == version


def test_pyiceberg_adds_a_file_by_name(spark, lakehouse, catalogs, cold, schema):
    schema = pa.schema(field for field in schema if field.name not in NULL_READS_AS_EMPTY)
    writer = PyIceberg(lakehouse.pyiceberg, "sql.db.pyiceberg_added", Values(3))
    lakehouse.pyiceberg.create_table("db.pyiceberg_added", schema)
    history = History(spark, catalogs, writer)

    def add_file(writer):
        # Both have one name, which a flat listing must keep apart.
        path = history.table.location / f"import{len(writer.live)}/data.parquet"
        path.parent.mkdir()
        pq.write_table(writer.values.rows(schema, 6), path)
        writer.table.add_files([f"file://{path}"])

    history.play(add_file, add_file, update_schema("rename_column", "note", "remark"), insert)
    history.finish(cold)


def test_pyiceberg_namespaces(spark, lakehouse, catalogs):
    catalog = lakehouse.pyiceberg
    catalog.create_namespace("prod.events")
    catalog.create_table("prod.events.clicks", pa.schema({"id": "int64"})).append(pa.table({"id": [1]}))
    catalogs.sync()
    assert_reads(catalogs.table("sql.prod.events.clicks"), [{"id": 1}], spark)
    catalog.rename_table("prod.events.clicks", "db.clicks")
    catalogs.sync()
    assert list((catalogs.path / "sql/prod.events").iterdir()) == []
    assert_reads(catalogs.table("sql.db.clicks"), [{"id": 1}], spark)


MOMENTS = [datetime.datetime(2024, 2, 29, 10, 11, 12, 123456), datetime.datetime(1969, 12, 31), None]


@pytest.mark.parametrize(("seed", "partition_by"), [(4, ["region"]), (5, ["day", "moment"])])
def test_deltalake(spark, catalogs, cold, schema, seed, partition_by):
    name, values = f"deltalake_{seed}", Values(seed, region=[*REGIONS, "é/%41"], day=[*DATES, None], moment=MOMENTS)
    writer = Deltalake(name, catalogs.table(name).location, values)

    def create(writer):
        deltalake.DeltaTable.create(writer.location, schema, partition_by=partition_by)

    def delete(writer):
        writer.table.delete(writer.some())

    def update(writer):
        writer.table.update({"id": "id + 1000"}, predicate=writer.some())

    def overwrite(writer):
        writer.write(values.rows(writer.arrow_schema(), 12), "overwrite")

    def add_column(writer):
        writer.write(values.rows(writer.arrow_schema().append(pa.field("added", pa.int16())), 6), schema_mode="merge")

    def checkpoint(writer):
        writer.table.create_checkpoint()

    def compact(writer):
        writer.table.optimize.compact()

    def restore(writer):
        writer.table.restore(1)

    history = History(spark, catalogs, writer)
    history.play(create, insert)
    history.shuffle([delete], [update], [overwrite], [add_column, checkpoint], [insert, compact])
    history.play(restore)
    history.finish(cold)
