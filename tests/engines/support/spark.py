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


def start_spark(warehouse, scratch):
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        # The jobs are tiny, so the optimising compiler costs more than it saves.
        "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.io.tmpdir={scratch}",
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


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
