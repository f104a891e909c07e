"""Running .meta/schema.sql in Spark, and nothing more, makes a table with the same rows."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import tables
from support.mounts import mounted
from support.rows import rows_of

# Spark replaces ${...} before it parses, even in backquotes, and takes a location for a glob.
HOSTILE = ["it's", 'a"b', "a`b", "a\\b", "a b", "a;b", "a%20b", "é", "${x}", "${env:HOME}"]


@pytest.fixture
def declare(spark):
    """Run a table's schema.sql under another name, and return the rows."""
    session = spark.newSession()

    def run(table):
        name = ".".join(f"`{part}`" for part in table.path.parts[-3:])
        script = (table.path / ".meta/schema.sql").read_text(encoding="utf-8")
        assert name in script
        for statement in script.replace(name, "declared").removesuffix(";\n").split(";\n"):
            session.sql(statement)
        return rows_of(session.table("declared"))

    yield run
    session.sql("DROP TABLE IF EXISTS declared")


@pytest.mark.parametrize("name", tables.NAMES)
def test_tables_that_spark_wrote(spark, written, declare, name):
    assert declare(written[name]) == rows_of(tables.read_location(spark, name, written[name]))


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_column_name(layouts, declare, name):
    table = layouts.of_files("f.parquet")
    rows = [{"id": 0, name: 1, "record": {name: 2}}]
    pq.write_table(pa.Table.from_pylist(rows), table.location / "f.parquet")
    layouts.sync()
    assert declare(table) == rows


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_partition_column_name(spark, layouts, declare, name):
    table = layouts.of_files()
    spark.createDataFrame([(0, 1)], ["id", name]).write.partitionBy(name).parquet(str(table.location))
    layouts.sync()
    assert declare(table) == [{"id": 0, name: 1}]


@pytest.mark.parametrize("directory", [".", "p=1"])
@pytest.mark.parametrize("name", [*HOSTILE, "a[1]"])
def test_hostile_location(tmp_path, declare, name, directory):
    warehouse = tmp_path / name
    (warehouse / "t" / directory).mkdir(parents=True)
    pq.write_table(pa.table({"id": [7]}), warehouse / "t" / directory / "f.parquet")
    with mounted(warehouse, tmp_path / "mount") as mount:
        assert [row["id"] for row in declare(mount.table("t"))] == [7]


def test_time_of_day_partition(layouts, declare):
    assert [str(row["p"]) for row in declare(layouts.of_directories("p=10%3A00%3A00"))] == ["10:00:00"]


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_csv_options(layouts, declare, separator):
    table = layouts.of_files(empty=["f.csv"])
    (table.location / "f.csv").write_text('id,name\n1,"say ""a"""\n2,a\\b\n'.replace(",", separator))
    layouts.sync()
    assert declare(table) == [{"id": 1, "name": 'say "a"'}, {"id": 2, "name": "a\\b"}]
