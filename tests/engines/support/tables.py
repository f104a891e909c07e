"""The warehouse that real Spark writes."""

import shutil
import time

from support.spark import SecondSpark

PLAIN = "SELECT id, concat('name ', id) AS name, id / 4 AS amount FROM range(0, 12, 1, 2)"

NESTED = """
    SELECT id, array(id, NULL) AS list, map('k', array(id), 'none', NULL) AS lookup,
        named_struct('a', id, 'b', named_struct('c', array(named_struct('d', 'é')))) AS record,
        CAST(id / 3 AS decimal(12, 3)) AS price, CAST(id AS decimal(30, 2)) AS wide, CAST(id AS tinyint) AS tiny,
        CAST(id AS float) AS ratio, id > 1 AS flag, X'00ff' AS bytes, DATE'2024-02-29' AS day,
        TIMESTAMP'2024-02-29 10:11:12.123456' AS moment, TIMESTAMP_NTZ'2024-02-29 10:11:12' AS wall_clock
    FROM range(3)"""

ESCAPED = (
    r"""'a/b', 'a:b', '100%', '%41', 'a b', 'a+b', 'é日本', 'a=b', 'it\'s', 'a\\b', '[*?]', '#', 'NULL', '', NULL"""
)


def with_values(column, values):
    return f"SELECT * FROM posexplode(array({values})) AS t(id, {column})"


# Each is what follows CREATE TABLE name.
STATEMENTS = {
    "plain": f"USING parquet AS {PLAIN}",
    "no_rows": f"USING parquet AS {PLAIN} WHERE id < 0",
    "nested": f"USING parquet AS {NESTED}",
    "sales.escaped": f"USING parquet PARTITIONED BY (p) AS {with_values('p', ESCAPED)}",
    "sales.nulls": f"USING parquet PARTITIONED BY (p) AS {with_values('p', '1, NULL, -2')}",
    "sales.all_null": f"USING parquet PARTITIONED BY (p) AS {with_values('p', 'string(NULL)')}",
    "sales.zeros": "USING parquet PARTITIONED BY (code) AS " + with_values("code", "'007', '010', '7'"),
    "sales.underscore": f"USING parquet PARTITIONED BY (_year) AS {with_values('_year', '2020, 2021')}",
    "sales.typed": """USING parquet PARTITIONED BY (big, huge, ratio, moment) AS
        SELECT id, 2147483648 + id AS big, 12345678901234567890123 + id AS huge, double(id + 0.5) AS ratio,
            timestamp_seconds(1700000000 + id) AS moment FROM range(2)""",
    "as_orc": f"USING orc PARTITIONED BY (p) AS SELECT *, int(id % 2) AS p FROM ({PLAIN})",
    "as_csv": f"USING csv OPTIONS (header true) PARTITIONED BY (p) AS SELECT *, int(id % 2) AS p FROM ({PLAIN})",
    "as_json": "USING json AS SELECT id, array(id) AS list, named_struct('a', 'é') AS record FROM range(0, 4, 1, 2)",
}

# These are written to a path, so Spark's catalog does not have them.
SINKS = {"sink": [], "sales.partitioned_sink": ["p"]}
ORPHAN = "part-00000-orphan.c000.snappy.parquet"

NAMES = [*STATEMENTS, "sales.orders", "sales.bucketed", "killed", *SINKS]
FORMATS = {name: name.removeprefix("as_") if name.startswith("as_") else "parquet" for name in NAMES}
PARQUET = [name for name in NAMES if FORMATS[name] == "parquet"]


def read_location(spark, name, table):
    """Return what Spark reads from the warehouse, given only the table's path."""
    options = {"header": True, "inferSchema": True} if FORMATS[name] == "csv" else {}
    return spark.read.load(str(table.location), FORMATS[name], **options)


def write_all(spark, mount, scratch):
    spark.sql("CREATE NAMESPACE sales")
    for name, statement in STATEMENTS.items():
        spark.sql(f"CREATE TABLE {name} {statement}")
    orders = spark.sql(PLAIN).selectExpr(
        "*", "date_add(DATE'2024-02-28', int(id % 3)) AS dt", "if(id < 5, 'eu', 'us') AS region"
    )
    orders.write.partitionBy("dt", "region").saveAsTable("sales.orders")
    orders.write.partitionBy("region").bucketBy(4, "id").sortBy("id").saveAsTable("sales.bucketed")
    spark.sql(PLAIN).write.saveAsTable("killed")
    kill_a_job(mount.table("killed").location, scratch)
    for name, partition_by in SINKS.items():
        write_sink(spark, mount.table(name).location, partition_by, scratch / name)


def kill_a_job(location, scratch):
    """Kill an append whose first task has committed a file, while its second sleeps."""
    with SecondSpark(scratch) as victim:
        victim.sql(f"CREATE TABLE t USING parquet LOCATION '{location}'")
        victim.start("""INSERT INTO t
            SELECT id, if(id = 103, reflect('java.lang.Thread', 'sleep', 600000L), 'lost'), 0
            FROM range(100, 104, 1, 2)""")
        deadline = time.monotonic() + 60
        while not any(location.glob("_temporary/0/task_*/*.parquet")):
            assert time.monotonic() < deadline, "no task committed a file"
            time.sleep(0.05)


def write_sink(spark, location, partition_by, scratch):
    """Stream five batches, of which the log compacts the first three, and add a file that it does not name."""
    source = scratch / "source"
    source.mkdir(parents=True)
    for batch in range(5):
        (source / f"{batch}.csv").write_text(f"{2 * batch},a b\n{2 * batch + 1},é/%{batch % 2}\n", encoding="utf-8")
    session = spark.newSession()
    session.conf.set("spark.sql.streaming.fileSink.log.compactInterval", "3")
    stream = session.readStream.option("maxFilesPerTrigger", 1).csv(str(source), "id bigint, p string")
    writer = stream.writeStream.trigger(availableNow=True).option("checkpointLocation", str(scratch / "checkpoint"))
    writer.start(str(location), "parquet", partitionBy=partition_by or None).awaitTermination()
    committed = next(location.rglob("part-*.parquet"))
    shutil.copy(committed, committed.with_name(ORPHAN))
    if partition_by:
        (location / "p=orphan").mkdir()
        shutil.copy(committed, location / "p=orphan" / ORPHAN)
