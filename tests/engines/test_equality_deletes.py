"""Iceberg's equality deletes, which Flink writes and Spark only reads, are committed here through the Java API."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.histories import DELETE, History, alter, insert
from support.values import Values
from support.writers import SparkIceberg

COLUMNS = "id bigint, key string, n int, day date, price decimal(9,2), record struct<a:int, b:string>, region string"


@pytest.fixture
def history(request, spark, lakehouse, catalogs):
    values = Values(1, key=["a", "b", "", None], n=[1, 2, None], region=["eu", "us", "asia", "other", None])
    history = History(spark, catalogs, SparkIceberg(lakehouse.spark, f"hadoop.db.equality_{request.node.name}", values))
    history.play(f"CREATE TABLE {{t}} ({COLUMNS}) USING iceberg TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    return history


def write_file(writer, rows, builder):
    """Write rows with the table's field ids, and describe the file to one of Iceberg's builders."""
    table = writer.java()

    def with_id(field, prefix=""):
        name, kind = prefix + field.name, field.type
        if pa.types.is_struct(kind):
            kind = pa.struct([with_id(child, f"{name}.") for child in kind])
        return pa.field(field.name, kind, metadata={"PARQUET:field_id": str(table.schema().findField(name).fieldId())})

    path = f"{table.location()}/data/{uuid.uuid4()}.parquet"
    pq.write_table(rows.cast(pa.schema(map(with_id, rows.schema))), path, store_decimal_as_integer=True)
    return builder.withInputFile(table.io().newInputFile(path)).withFormat("parquet").withRecordCount(len(rows)).build()


def delete(history, *keys, partition=None, adding=None):
    """Commit an equality delete of keys, which are dicts. Without a partition it is global."""
    writer, before = history.writer, len(history.writer.live)
    table, iceberg = writer.java(), writer.spark._jvm.org.apache.iceberg
    rows = pa.Table.from_pylist(list(keys), pa.schema(writer.arrow_schema().field(name) for name in keys[0]))
    fields = writer.spark.sparkContext._gateway.new_array(writer.spark._jvm.int, rows.flatten().num_columns)
    for i, name in enumerate(rows.flatten().column_names):
        fields[i] = table.schema().findField(name).fieldId()
    builder = iceberg.FileMetadata.deleteFileBuilder(table.spec() if partition else table.specs()[0])
    if partition:
        builder.withPartitionPath(partition)
    change = table.newRowDelta().addDeletes(write_file(writer, rows, builder.ofEqualityDeletes(fields)))
    if adding:
        change.addRows(write_file(writer, adding, iceberg.DataFiles.builder(table.spec())))

    def equality_delete(_):
        change.commit()

    history.play(equality_delete)
    assert len(writer.live) < before + len(adding or []), "the delete matched nothing"


def test_keys(history, cold):
    history.play(lambda writer: writer.insert(48))
    delete(history, {"id": 1}, {"id": 2}, {"id": 9999})
    delete(history, {"key": None})
    assert {row["key"] for row in history.rows} == {"a", "b", ""}
    delete(history, {"key": "a", "n": None}, {"key": "", "n": 1})
    history.play(insert, DELETE)
    assert None in {row["key"] for row in history.rows}, "a delete does not reach later rows"
    delete(history, *({"day": row["day"], "price": row["price"]} for row in history.rows[:3]))
    delete(history, *({"record": row["record"]} for row in history.rows[:8] if row["record"]))
    history.finish(cold)


def test_upsert(history, cold):
    """A delete spares the rows of its own commit."""
    history.play(insert)
    again = Values(2).rows(history.writer.arrow_schema(), 3)
    delete(history, {"id": 0}, {"id": 1}, {"id": 2}, {"id": 3}, adding=again)
    assert history.writer.live == [0, 1, 2, *range(4, 12)]
    history.finish(cold)


def test_partitions(history, cold):
    """A delete in a partition spares other partitions, and the files of an earlier spec. A global one does not."""
    history.play(insert, *alter("ADD PARTITION FIELD region"), lambda writer: writer.insert(20))
    delete(history, {"key": "a"}, {"key": None}, partition="region=eu")
    assert len(history.writer.live) == 30
    delete(history, {"key": "b"})
    assert "b" not in {row["key"] for row in history.rows}
    history.finish(cold)


def test_changed_key_columns(history, cold):
    history.play(lambda writer: writer.insert(24))
    delete(history, {"n": 1})
    history.play(*alter("ALTER COLUMN n TYPE bigint", "RENAME COLUMN n TO m", "ADD COLUMN n int"), insert)
    delete(history, {"m": 2})
    delete(history, {"n": None, "key": "a"})  # the first file has no such column, so its rows have null there
    history.finish(cold)
