"""Spark in this process, and in a second one."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

from pyspark.sql import SparkSession

JARS = Path(__file__).parents[3] / ".tools/jars"

# The jobs are tiny, so the optimising compiler costs more than it saves. Without it the code cache is too small.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xmn512m -XX:-UsePerfData"


def start_spark(warehouse, scratch):
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"{JAVA_OPTIONS} -Djava.io.tmpdir={scratch}",
        "spark.driver.memory": "2g",
        "spark.sql.artifact.isolation.enabled": "false",  # or each query compiles its code anew
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.driver.extraClassPath": f"{JARS}/*",
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def with_formats(spark, catalogs):
    """Return a session that speaks Iceberg and Delta. It shares the JVM of spark, which still has no plug-in."""
    jvm = spark._jvm
    builder = jvm.org.apache.spark.sql.classic.SparkSession.builder()
    builder.withExtensions(jvm.io.delta.sql.DeltaSparkSessionExtension())
    builder.withExtensions(jvm.org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions())
    session = SparkSession(spark.sparkContext, builder.create())
    settings = {
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        # The cache keeps equality deletes in their old type after a column is widened, and they stop matching.
        "spark.sql.iceberg.executor-cache.enabled": "false",
        # The rest only save time on tables this small.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    for name, options in catalogs.items():
        settings[f"spark.sql.catalog.{name}"] = "org.apache.iceberg.spark.SparkCatalog"
        for key, value in (options | {"cache-enabled": "false"}).items():
            settings[f"spark.sql.catalog.{name}.{key}"] = value
    for key, value in settings.items():
        session.conf.set(key, value)
    return session


def input_files(frame, directory):
    return sorted(str(Path(unquote(urlparse(uri).path)).relative_to(directory)) for uri in frame.inputFiles())


def columns_of(frame):
    """Return a DataFrame's columns in the form of table.json."""
    return [{"name": field.name, "type": field.dataType.simpleString()} for field in frame.schema]


class SparkError(Exception):
    """A statement failed in the second process."""


class SecondSpark(contextlib.AbstractContextManager):
    """Another Spark application, with its own catalog and caches. It is killed on exit."""

    def __init__(self, scratch):
        self.process = subprocess.Popen(
            [sys.executable, "-B", __file__, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # so that one signal takes its JVM too
        )

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()  # the pipe closes once the JVM is gone

    def start(self, statement):
        print(json.dumps(statement), file=self.process.stdin, flush=True)

    def sql(self, statement):
        self.start(statement)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise SparkError(answer["error"])
        return answer["rows"]


def serve(scratch):
    spark = start_spark(Path(scratch, "warehouse"), scratch)
    for line in sys.stdin:
        try:
            answer = {"rows": [row.asDict() for row in spark.sql(json.loads(line)).collect()]}
        except Exception as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
