"""Delta tables that Spark writes read as plain Parquet, at every version, as Spark's Delta reader reads them."""

import datetime
from decimal import Decimal

import pytest
from support.exactness import assert_reads
from support.histories import COLUMNS, DELETE, REGIONS, UPDATE, History, alter, insert, merge, overwrite
from support.values import DATES, TIMES, Values
from support.writers import SparkDelta

VECTORS = {"enableDeletionVectors": "true"}
FEW_COLUMNS = "id bigint, note string, region string"


@pytest.fixture
def create(request, spark, lakehouse, catalogs):
    def create(seed, properties, partitioning="region", columns=COLUMNS, **choices):
        name = f"{request.node.originalname.removeprefix('test_')}_{seed}"
        values = Values(seed, **{"region": REGIONS} | choices)
        writer = SparkDelta(lakehouse.spark, name, catalogs.table(name).location, values)
        pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
        clauses = (f"PARTITIONED BY ({partitioning})" if partitioning else "") + (pairs and f" TBLPROPERTIES ({pairs})")
        history = History(spark, catalogs, writer)
        history.play(f"CREATE TABLE {{t}} ({columns}) USING delta {clauses}")
        return history

    return create


def commit(history):
    return (history.writer.log / f"{history.writer.version():020}.json").read_text()


def test_rewrites(create, cold):
    """The change feed adds files that are not the table's."""
    history = create(1, {"enableChangeDataFeed": "true"})
    history.play(insert)
    history.shuffle([DELETE], [merge], alter("ADD COLUMNS (added int AFTER id, record.deep.e string)"))
    history.play("RESTORE {t} VERSION AS OF 1")
    history.finish(cold)


def test_deletion_vectors(create, cold):
    """Row tracking adds columns that are not the table's."""
    history = create(2, VECTORS | {"enableRowTracking": "true"})
    history.play(insert)
    history.shuffle([DELETE, DELETE], [UPDATE])
    assert '"deletionVector"' in commit(history)
    history.play(
        *alter("SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')"), "OPTIMIZE {t} WHERE region = '007'"
    )
    history.finish(cold)


def test_large_deletion_vector(create):
    """Sparse, dense and unbroken deletes make each kind of Roaring container."""
    history = create(3, VECTORS, None, "id bigint")
    history.writer.sql("INSERT INTO {t} FROM range(0, 140000, 1, 1)")
    history.play("DELETE FROM {t} WHERE id BETWEEN 9 AND 65536 OR id < 131072 AND id % 23 != 0 OR id % 3 = 0")
    assert '"deletionVector"' in commit(history)
    assert not history.problems


READD = alter("DROP COLUMNS (note, record.b, items.element.sku)", "ADD COLUMNS (note string, record.b string)")


def test_column_mapping_by_id(create, cold):
    history = create(4, VECTORS | {"columnMapping.mode": "id"})
    history.play(insert)
    history.shuffle(READD, [DELETE], alter("RENAME COLUMN n TO `odd name`"), alter("RENAME COLUMN lookup.value.y TO w"))
    history.play(insert)
    history.finish(cold)


def test_column_mapping_by_name(create, cold):
    """It is turned on late, so old columns keep their first names in the files, and new ones get made-up names."""
    history = create(5, {})
    history.play(insert, *alter("SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"))
    history.shuffle(READD, alter("RENAME COLUMN region TO area"), alter("ALTER COLUMN record.deep FIRST"))
    history.play(insert)
    history.finish(cold)


def test_type_widening(create, cold):
    columns = COLUMNS + ", tiny tinyint, whole int, part int"
    history = create(7, {"enableTypeWidening": "true"}, "part", columns, part=[7, None])
    history.play(insert)
    history.shuffle(
        alter("ALTER COLUMN n TYPE bigint, ratio TYPE double, tiny TYPE smallint", "ALTER COLUMN n TYPE decimal(22,2)"),
        alter("ALTER COLUMN price TYPE decimal(20,4), day TYPE timestamp_ntz, whole TYPE double, part TYPE bigint"),
        alter("ALTER COLUMN items.element.qty TYPE bigint, lookup.value.x TYPE bigint, record.deep.c TYPE double"),
        [insert],
    )
    history.finish(cold)


# Each is the commit that is checkpointed, the settings to do it with, and the file that shows the kind.
CHECKPOINTS = [
    (DELETE, {}, "checkpoint.parquet"),
    (insert, {"checkpoint.partSize": "3"}, "checkpoint.0000000002.*.parquet"),
    (
        *alter("SET TBLPROPERTIES ('delta.checkpointPolicy' = 'v2')"),
        {"checkpoint.partSize": "3"},
        "checkpoint.*-*.json",
    ),
    ("DELETE FROM {t} WHERE region = '007'", {"checkpointV2.topLevelFileFormat": "parquet"}, "checkpoint.*-*.parquet"),
]


def test_checkpoints(lakehouse, create, tmp_path_factory):
    """Once all before it is removed, a new mount has only the checkpoint to start from."""
    history = create(8, VECTORS, columns=FEW_COLUMNS)
    writer, pointer = history.writer, history.writer.log / "_last_checkpoint"
    history.play(insert)
    pointers = []
    for step, settings, name in CHECKPOINTS:
        history.play(step)
        writer.checkpoint(settings)
        pointers.append(pointer.read_bytes())
        version = writer.version()
        assert any(writer.log.glob(f"{version:020}.{name}"))
        for file in writer.log.glob("0*"):
            if int(file.name[:20]) < version:
                file.unlink()
        for content in None, pointers[0], pointers[-1]:  # missing, stale and true
            pointer.unlink(missing_ok=True)
            if content:
                pointer.write_bytes(content)
            with lakehouse.mounted(tmp_path_factory.mktemp("cold")) as cold:
                history.compare(f"from {name}", cold.table(writer.name), history.rows, ["pyarrow"])

    history.play(DELETE)
    with lakehouse.mounted(tmp_path_factory.mktemp("cold")) as cold:
        history.finish(cold)
        with pytest.raises(OSError):
            list(cold.table(writer.name).at("v1").path.iterdir())


PARTITION_VALUES = {
    "text": ("string", ["a b", "007", None, "", "a/b", "100%", "%41", "a+b", "é日本", "a=b", "it's", "[*?]", "#"]),
    "day": ("date", [*DATES, None]),
    "moment": ("timestamp", [*map(datetime.datetime.fromisoformat, TIMES), None]),
    "wall_clock": ("timestamp_ntz", [*map(datetime.datetime.fromisoformat, TIMES), None]),
    "price": ("decimal(9,2)", [Decimal("1.50"), Decimal("-0.01"), None]),
    "flag": ("boolean", [True, False, None]),
    "tiny": ("tinyint", [-128, None]),
    "small": ("smallint", [7, 300]),
    "big": ("bigint", [2**63 - 1, 1]),
    "ratio": ("float", [0.1, -2.5]),
    "huge": ("double", [1e300, 1.0, None]),
}


def test_partition_values(create, cold):
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in PARTITION_VALUES.items())
    choices = {name: values for name, (_, values) in PARTITION_VALUES.items()}
    history = create(12, {}, ", ".join(PARTITION_VALUES), f"{columns}, id bigint", **choices)
    history.play(lambda writer: writer.insert(13))
    history.finish(cold)
    assert (history.table.path / "text=a b").is_dir()


@pytest.mark.parametrize(("seed", "properties"), [(13, {}), (14, {"enableInCommitTimestamps": "true"})])
def test_times(spark, create, seed, properties):
    history = create(seed, properties, None, FEW_COLUMNS)
    history.play(insert, overwrite)
    assert not history.problems
    times = {row.version: row.timestamp for row in history.writer.sql("DESCRIBE HISTORY {t}")}
    for time, version in (times[2], 2), (times[2] - datetime.timedelta(milliseconds=1), 1):
        assert_reads(history.table.at(time.isoformat(timespec="milliseconds") + "Z"), history.seen[version], spark)
