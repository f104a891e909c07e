"""Prints the seconds that a warmed-up Spark takes to build a table's file index."""

import sys
import time

from pyspark.sql import SparkSession

WARM_UPS = 2
RUNS = 3
# Above this many directories Spark lists with a job. Both ways are tried, and its best time counts.
THRESHOLDS = (32, 1_000_000)


def build_index(spark: SparkSession, path: str, files: int) -> float:
    start = time.perf_counter()
    frame = spark.read.schema("id bigint").parquet(path)  # with a schema, no file is opened
    took = time.perf_counter() - start
    found = len(frame._jdf.inputFiles())
    if found != files:
        raise SystemExit(f"Spark found {found} files, not {files}")
    return took


def main(path: str, files: int) -> None:
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "4g")
    spark = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    times = []
    for threshold in THRESHOLDS:
        spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.threshold", threshold)
        times += [build_index(spark, path, files) for _ in range(WARM_UPS + RUNS)][WARM_UPS:]
    print(f"{min(times):.6f}")


main(sys.argv[1], int(sys.argv[2]))
