"""A table in each engine that writes Iceberg or Delta. Its read() is the truth that the mount is held to."""

import deltalake
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from support.rows import ids, rows_of

# pyiceberg reads a null list or map of structs as an empty one. These are such columns of the test tables.
NULL_READS_AS_EMPTY = ("items", "lookup")


class Writer:
    """Subclasses have write(rows), scan(version), schema(), version() and versions()."""

    def __init__(self, name, values):
        self.name = name
        self.values = values
        self.live = []

    def insert(self, count=12):
        self.write(self.values.rows(self.arrow_schema(), count))

    def arrow_schema(self):
        return to_arrow_schema(self.schema())

    def read(self, version=None):
        rows = rows_of(self.scan(version))
        if version is None:
            self.live = ids(rows)
        return rows

    def some(self):
        """Return a predicate that matches a quarter of the rows last read."""
        chosen = self.values.random.sample(self.live, max(2, len(self.live) // 4))
        return f"id IN ({', '.join(map(str, chosen))})"


class SparkWriter(Writer):
    def __init__(self, spark, name, sql_name, values):
        super().__init__(name, values)
        self.spark = spark
        self.sql_name = sql_name

    def sql(self, statement):
        """{t} stands for the table, and {some} for a predicate."""
        some = self.some() if "{some}" in statement else None
        return self.spark.sql(statement.format(t=self.sql_name, some=some)).collect()

    def stage(self, rows):
        self.spark.createDataFrame(rows).createOrReplaceTempView("staged")

    def write(self, rows):
        self.stage(rows)
        self.sql("INSERT INTO {t} SELECT * FROM staged")

    def overwrite(self):
        self.stage(self.values.rows(self.arrow_schema(), 12))
        self.sql("INSERT OVERWRITE {t} SELECT * FROM staged")

    def merge(self):
        """Replace three rows, and add three."""
        rows = self.values.rows(self.arrow_schema(), 6)
        keys = self.values.random.sample(self.live, 3) + rows["id"].to_pylist()[3:]
        self.stage(rows.set_column(rows.column_names.index("id"), rows.field("id"), pa.array(keys)))
        self.sql("""MERGE INTO {t} t USING staged s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")

    def scan(self, version):
        return self.spark.sql(f"FROM {self.sql_name}" + ("" if version is None else f" VERSION AS OF {version!r}"))

    def schema(self):
        return self.scan(None).schema


class SparkIceberg(SparkWriter):
    format = "iceberg"

    def __init__(self, spark, name, values=None):
        super().__init__(spark, name, name, values)

    def java(self):
        """Return the table in Iceberg's Java API."""
        return self.spark._jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(
            self.spark._jsparkSession, self.name
        )

    def version(self):
        snapshot = self.java().currentSnapshot()
        return snapshot and snapshot.snapshotId()

    def versions(self):
        return [entry.snapshotId() for entry in self.java().history()]

    def totals(self):
        """Return the current snapshot's counts, such as total-delete-files."""
        return {key: int(value) for key, value in self.java().currentSnapshot().summary().items() if "total" in key}


class SparkDelta(SparkWriter):
    format = "delta"

    def __init__(self, spark, name, location, values=None):
        super().__init__(spark, name, f"delta.`{location}`", values)
        self.log = location / "_delta_log"

    def checkpoint(self, settings):
        session = self.spark._jsparkSession
        for key, value in settings.items():
            self.spark.conf.set(f"spark.databricks.delta.{key}", value)
        # Delta writes a checkpoint with the thread's session, whichever loaded the log.
        sessions = self.spark._jvm.org.apache.spark.sql.classic.SparkSession
        before = sessions.active()
        sessions.setActiveSession(session)
        try:
            self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(session, str(self.log.parent)).checkpoint()
        finally:
            sessions.setActiveSession(before)
            for key in settings:
                self.spark.conf.unset(f"spark.databricks.delta.{key}")

    def version(self):
        return self.versions()[-1]

    def versions(self):
        return sorted(int(commit.stem) for commit in self.log.glob("?" * 20 + ".json"))


class PyIceberg(Writer):
    format = "iceberg"

    def __init__(self, catalog, name, values=None):
        super().__init__(name, values)
        self.catalog = catalog

    @property
    def table(self):
        return self.catalog.load_table(self.name.partition(".")[2])

    def write(self, rows):
        self.table.append(rows)

    def scan(self, version):
        return self.table.scan(snapshot_id=version).to_arrow()

    def arrow_schema(self):
        return self.table.schema().as_arrow()

    def schema(self):
        return from_arrow_schema(self.arrow_schema(), prefer_timestamp_ntz=True)

    def version(self):
        return self.table.metadata.current_snapshot_id

    def versions(self):
        return [snapshot.snapshot_id for snapshot in self.table.snapshots()]


class Deltalake(Writer):
    format = "delta"

    def __init__(self, name, location, values=None):
        super().__init__(name, values)
        self.location = location

    @property
    def table(self):
        return deltalake.DeltaTable(self.location)

    def write(self, rows, mode="append", **options):
        deltalake.write_deltalake(self.location, rows, mode=mode, **options)

    def scan(self, version):
        table = deltalake.DeltaTable(self.location, version=version)
        return pa.table(deltalake.QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())

    def arrow_schema(self):
        return pa.schema(self.table.schema().to_arrow())

    def schema(self):
        return from_arrow_schema(self.arrow_schema(), prefer_timestamp_ntz=True)

    def version(self):
        return self.table.version()

    def versions(self):
        return list(range(self.version() + 1))
