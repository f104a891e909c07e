"""Iceberg tables that Spark writes read as plain Parquet, at every version, as Spark's Iceberg reader reads them."""

import pyarrow.parquet as pq
import pytest
from support.exactness import assert_reads
from support.histories import COLUMNS, DELETE, REGIONS, UPDATE, History, alter, insert, merge, overwrite
from support.values import Values
from support.writers import SparkIceberg

MERGE_ON_READ = {f"write.{operation}.mode": "merge-on-read" for operation in ("delete", "update", "merge")}

TOP_LEVEL = [
    alter("ADD COLUMN added decimal(5,1) AFTER id", "RENAME COLUMN added TO `odd name`"),
    [*alter("DROP COLUMN note", "ADD COLUMN note string"), insert],
    alter("ALTER COLUMN n TYPE bigint", "ALTER COLUMN price TYPE decimal(20,2)", "ALTER COLUMN ratio TYPE double"),
    alter("ALTER COLUMN bytes FIRST"),
]
NESTED = [
    alter("ADD COLUMNS record.deep.e array<int>, items.element.unit string, lookup.value.z date"),
    [*alter("DROP COLUMNS record.b, items.element.sku", "ADD COLUMNS record.b string, items.element.sku int"), insert],
    alter("RENAME COLUMN lookup.value.y TO w", "ALTER COLUMN lookup.value.x TYPE bigint"),
    alter("ALTER COLUMN items.element.qty TYPE bigint", "ALTER COLUMN matrix.element.element TYPE bigint"),
    alter("ALTER COLUMN record.deep.c TYPE double", "ALTER COLUMN record.deep FIRST"),
]
COMPACT = "CALL {catalog}.system.rewrite_data_files(table => '{{t}}', options => map('rewrite-all', 'true'))"


@pytest.fixture
def create(request, spark, lakehouse, catalogs):
    def create(catalog, seed, properties, partitioning="region", columns=COLUMNS):
        name = f"{catalog}.db.{request.node.originalname.removeprefix('test_')}_{seed}"
        writer = SparkIceberg(lakehouse.spark, name, Values(seed, region=REGIONS))
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        clause = f"PARTITIONED BY ({partitioning})" if partitioning else ""
        history = History(spark, catalogs, writer)
        history.play(f"CREATE TABLE {{t}} ({columns}) USING iceberg {clause} TBLPROPERTIES ({pairs})")
        return history

    return create


@pytest.mark.parametrize(("catalog", "version", "seed"), [("hadoop", 1, 1), ("jdbc", 2, 2)])
def test_copy_on_write(create, cold, catalog, version, seed):
    history = create(catalog, seed, {"format-version": version})
    history.play(insert)
    history.shuffle([DELETE], [UPDATE], [merge], [overwrite], ["DELETE FROM {t} WHERE region = '007'"])
    history.finish(cold)
    assert history.writer.totals()["total-delete-files"] == 0


@pytest.mark.parametrize(("catalog", "version", "seed"), [("hadoop", 2, 4), ("jdbc", 3, 5)])
def test_merge_on_read(create, cold, catalog, version, seed):
    history = create(catalog, seed, MERGE_ON_READ | {"format-version": version})
    history.play(insert)
    history.shuffle([DELETE, DELETE], [UPDATE], [merge], [insert])
    assert history.writer.totals()["total-position-deletes"] > 0
    history.play(COMPACT.format(catalog=catalog), DELETE)
    history.finish(cold)


def test_position_deletes_become_vectors(create, cold):
    """One delete file spans several data files, each of several row groups."""
    layout = {"write.delete.granularity": "partition", "write.parquet.row-group-size-bytes": 100}
    history = create("hadoop", 6, MERGE_ON_READ | layout | {"format-version": 2}, None, "id bigint, note string")
    history.play(lambda writer: writer.insert(1000), DELETE, DELETE)
    assert all(pq.ParquetFile(file).num_row_groups > 1 for file in history.table.location.glob("data/*-00001.parquet"))
    history.play(
        *alter("SET TBLPROPERTIES ('format-version' = '3')"), "DELETE FROM {t} WHERE id % 500 < 300 AND id < 500"
    )
    history.finish(cold)
    assert any(history.table.location.glob("data/*.puffin"))


@pytest.mark.parametrize(("version", "seed", "changes"), [(2, 7, TOP_LEVEL), (3, 8, NESTED)], ids=["columns", "fields"])
def test_schema_evolution(create, cold, version, seed, changes):
    history = create("hadoop", seed, MERGE_ON_READ | {"format-version": version}, None)
    history.play(insert)
    history.shuffle([DELETE], *changes)
    history.play(insert)
    history.finish(cold)


@pytest.mark.parametrize(("version", "seed", "properties"), [(1, 9, {}), (2, 10, MERGE_ON_READ)])
def test_partition_evolution(create, cold, version, seed, properties):
    columns = "id bigint, moment timestamp, region string"
    history = create("jdbc", seed, properties | {"format-version": version}, columns=columns)
    history.play(insert)
    history.shuffle(
        [*alter("ADD PARTITION FIELD bucket(2, id)"), insert, *alter("DROP PARTITION FIELD region")],
        alter("ADD PARTITION FIELD year(moment)"),
    )
    history.play(insert, DELETE)
    history.finish(cold)


def test_swapped_names(create, cold):
    """The files have the table's names and types, and only their field ids tell that they are crossed."""
    history = create("hadoop", 11, {"format-version": 2}, None, "id bigint, a int, b int, s struct<x:int, y:int>")

    def swap(parent, first, second):
        def swap_names(writer):
            renames = [(first, "spare"), (second, first), ("spare", second)]
            moves = [f"RENAME COLUMN {parent}{old} TO {new}" for old, new in renames]
            for statement in alter(*moves, f"ALTER COLUMN {parent}{second} AFTER {first}"):
                writer.sql(statement)

        return swap_names

    history.play(insert, swap("s.", "x", "y"), insert, swap("", "a", "b"))
    history.finish(cold)


def test_added_files(spark, create, cold):
    """Spark's plain files have no field ids, no partition column, and INT96 timestamps."""
    history = create("hadoop", 12, MERGE_ON_READ | {"format-version": 2})
    source = history.table.location / "imported"
    rows = history.writer.values.rows(history.writer.arrow_schema(), 12)
    spark.createDataFrame(rows).write.partitionBy("region").parquet(str(source))
    history.play(f"CALL hadoop.system.add_files(table => '{{t}}', source_table => '`parquet`.`{source}`')")
    renames = alter("RENAME COLUMN note TO remark", "RENAME COLUMN items.element.qty TO amount")
    history.shuffle([DELETE], [insert], renames, alter("RENAME COLUMN region TO area"))
    history.finish(cold)


def test_tags_branches_and_times(spark, create, cold):
    history = create("jdbc", 13, MERGE_ON_READ | {"format-version": 2}, None, "id bigint, note string")
    writer, table = history.writer, history.table
    history.play(insert)
    first, millis = writer.version(), writer.java().currentSnapshot().timestampMillis()
    history.play(*alter("CREATE TAG first", "CREATE BRANCH audit", "RENAME COLUMN note TO remark"), insert)
    history.play("DELETE FROM {t}.branch_audit WHERE id IN (1, 2)")

    assert list(writer.read("first")[0]) == ["id", "note"]
    for reference in "first", "audit", "main":
        assert_reads(table.at(reference), writer.read(reference), spark)
    [(time,)] = writer.sql(f"SELECT timestamp_millis({millis})")
    assert_reads(table.at(time.isoformat(timespec="milliseconds") + "Z"), history.seen[first], spark)
    assert not table.at("2001-01-01").path.exists()
    assert {"first", "audit"} <= {line["tag"] for line in table.versions()}

    history.play(f"CALL jdbc.system.rollback_to_snapshot('{{t}}', {first})", *alter("DROP TAG first"))
    assert not table.at("first").path.exists()
    history.finish(cold)


def test_partitions_directory(create, cold):
    history = create(
        "hadoop", 15, MERGE_ON_READ | {"format-version": 2}, "flag, bucket(2, id)", "id bigint, flag boolean"
    )
    history.play(insert, DELETE)
    history.finish(cold)
    assert history.table.meta()["partitioning"] == ["flag", "bucket(2, id)"]
    arranged = sorted((history.table.path / ".meta/partitions").glob("flag=*/id_bucket=*/*"))
    assert sorted(file.name for file in arranged) == history.table.files()
    found = {(row["id"], file.parent.name) for file in arranged for row in pq.ParquetFile(file).read().to_pylist()}
    expected = history.writer.sql("SELECT id, concat('id_bucket=', hadoop.system.bucket(2, id)) FROM {t}")
    assert found == set(map(tuple, expected))
