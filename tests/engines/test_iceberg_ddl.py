"""Spark and pyiceberg load the Iceberg tables that catfs created, altered, renamed and tagged, and commit on top."""

import errno
import re

import pytest
from pyspark.sql.types import DataType
from support.agreement import blurred
from support.exactness import assert_reads
from support.histories import COLUMNS
from support.rows import rows_of

NESTED = (
    "id bigint NOT NULL, n int, note string, record struct<a:int,b:string>, items array<struct<sku:string,qty:int>>"
)


def tables_in(lakehouse, namespace):
    return [row.tableName for row in lakehouse.spark.sql(f"SHOW TABLES IN {namespace}").collect()]


@pytest.mark.parametrize(("catalog", "version"), [("hadoop", 1), ("sql", 2), ("jdbc", 3)])
def test_create(agreement, catalog, version):
    table = agreement(f"{catalog}.db.created")
    columns = COLUMNS.replace("id bigint", "id bigint NOT NULL COMMENT 'the key'")
    partitioning = "day(moment), bucket(4, id), truncate(2, note), month(wall_clock), flag"
    properties = "--property", f"format-version={version}", "--property", "team=ops"
    table.catfs("create", "--columns", columns, "--partition-by", partitioning, *properties)

    schema, loaded = table.writer.schema(), table.in_pyiceberg()
    assert schema.simpleString() == DataType.fromDDL(columns).simpleString()
    assert (schema["id"].nullable, schema["id"].metadata["comment"]) == (False, "the key")
    spec = [f"{field.transform} {loaded.schema().find_column_name(field.source_id)}" for field in loaded.spec().fields]
    assert spec == ["day moment", "bucket[4] id", "truncate[2] note", "month wall_clock", "identity flag"]
    assert (loaded.format_version, loaded.properties["team"]) == (version, "ops")
    table.assert_engines_can_commit()


@pytest.mark.parametrize("catalog", ["hadoop", "sql"])
def test_alter(agreement, catalog):
    table = agreement(f"{catalog}.db.altered")
    table.catfs("create", "--columns", NESTED, "--property", "old=1")
    table.writer.insert()
    before = table.writer.read()
    table.catfs(
        "alter",
        *("--rename-column", "record.a=first", "--set-type", "n=bigint", "--set-type", "items.element.qty=bigint"),
        *("--drop-column", "note", "--add-column", "note int", "--add-column", "record.c array<string>"),
        *("--move-column", "n=first", "--set-nullable", "id=true", "--set-comment", "n=a count"),
        *("--property", "new=2", "--unset-property", "old", "--partition-by", "bucket(2, id)"),
    )

    schema, loaded = table.writer.schema(), table.in_pyiceberg()
    assert schema.simpleString() == (
        "struct<n:bigint,id:bigint,record:struct<first:int,b:string,c:array<string>>,"
        "items:array<struct<sku:string,qty:bigint>>,note:int>"
    )
    assert (schema["id"].nullable, schema["n"].metadata["comment"]) == (True, "a count")
    assert (loaded.properties.get("old"), loaded.properties["new"]) == (None, "2")
    assert [str(field.transform) for field in loaded.spec().fields] == ["bucket[2]"]
    for row in before:
        record = row["record"]
        row.update(note=None, record=record and {"first": record["a"], "b": record["b"], "c": None})
    assert table.rows() == before
    table.assert_engines_can_commit()


@pytest.mark.parametrize("catalog", ["hadoop", "sql"])
def test_saving_table_toml(agreement, catalog):
    """A column that keeps its id is renamed, and one without an id is new."""
    table = agreement(f"{catalog}.db.edited")
    table.writer.sql("CREATE TABLE {t} (id bigint, n int, note string) USING iceberg")
    table.writer.insert()
    table.mount.sync()
    before, definition = table.writer.read(), table.table.path / ".meta/table.toml"
    text = definition.read_text().replace('"note"', '"remark"').replace('"int"', '"bigint"')
    definition.write_text(re.sub(r'.*"remark".*\n', r'\g<0>  { name = "note", type = "date" },\n', text))

    assert table.writer.schema().simpleString() == "struct<id:bigint,n:bigint,remark:string,note:date>"
    assert table.rows() == [row | {"remark": row["note"], "note": None} for row in before]
    table.assert_engines_can_commit()


@pytest.mark.parametrize("catalog", ["hadoop", "jdbc", "sql"])
def test_mkdir_and_rmdir(lakehouse, catalogs, catalog):
    def namespaces(parent):
        return [row.namespace for row in lakehouse.spark.sql(f"SHOW NAMESPACES IN {parent}").collect()]

    directories = [catalogs.path / catalog / name for name in ("made", "made.inner", "made.inner/t")]
    for directory in directories:
        directory.mkdir()
    assert namespaces(f"{catalog}.made") == ["made.inner"]
    assert tables_in(lakehouse, f"{catalog}.made.inner") == ["t"]
    assert lakehouse.load(f"{catalog}.made.inner.t").schema().column_names == []
    for directory in reversed(directories):
        directory.rmdir()
    assert "made" not in namespaces(catalog)


@pytest.mark.parametrize("catalog", ["jdbc", "sql"])
def test_rename(lakehouse, agreement, catalog):
    old, new = agreement(f"{catalog}.db.moving"), agreement(f"{catalog}.archive.moved")
    old.catfs("create", "--columns", NESTED)
    old.writer.insert()
    before = old.rows()
    new.table.path.parent.mkdir()
    old.table.path.rename(new.table.path)
    assert "moving" not in tables_in(lakehouse, f"{catalog}.db")
    assert new.rows() == before
    new.writer.values = old.writer.values  # or the ids would repeat
    new.assert_engines_can_commit()


def test_a_hadoop_table_is_not_renamed(lakehouse, agreement):
    table = agreement("hadoop.db.staying")
    table.catfs("create", "--columns", "id bigint")
    with pytest.raises(OSError) as refusal:
        table.table.path.rename(table.table.path.with_name("left"))
    assert refusal.value.errno == errno.EOPNOTSUPP
    assert "staying" in tables_in(lakehouse, "hadoop.db")


@pytest.mark.parametrize("catalog", ["hadoop", "sql"])
def test_tag(spark, agreement, catalog):
    table = agreement(f"{catalog}.db.tagged")
    table.catfs("create", "--columns", NESTED)
    table.writer.insert()
    before, tag = table.rows(), table.table.at("month_end")
    tag.path.mkdir()
    table.writer.overwrite()

    loaded = table.in_pyiceberg()
    assert loaded.refs()["month_end"].snapshot_ref_type == "tag"
    assert blurred(rows_of(loaded.scan().use_ref("month_end").to_arrow())) == blurred(before)
    assert table.writer.read("month_end") == before
    table.mount.sync()
    assert_reads(tag, before, spark)
    tag.path.rmdir()
    assert list(table.in_pyiceberg().refs()) == ["main"]
    table.assert_engines_can_commit()


@pytest.mark.parametrize("catalog", ["hadoop", "sql"])
def test_drop_and_restore(lakehouse, agreement, catalog):
    table = agreement(f"{catalog}.db.dropped")
    table.catfs("create", "--columns", NESTED)
    table.writer.insert()
    before = table.rows()
    table.catfs("drop")
    assert "dropped" not in tables_in(lakehouse, f"{catalog}.db")
    table.catfs("restore")
    assert table.rows() == before
    table.assert_engines_can_commit()
