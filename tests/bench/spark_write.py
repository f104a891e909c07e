"""Writes 200 partitions to each path on its input, and answers with the seconds that took."""

import sys
import time

from pyspark.sql import SparkSession

PARTITIONS = 200
ROWS = 200_000


def main() -> None:
    builder = SparkSession.builder.master("local[*]").config("spark.log.level", "OFF")
    spark = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    rows = spark.range(ROWS).selectExpr("id", "cast(id AS string) AS note", f"id % {PARTITIONS} AS part")
    for line in sys.stdin:
        start = time.perf_counter()
        rows.repartition("part").write.partitionBy("part").parquet(line.rstrip("\n"))
        print(f"{time.perf_counter() - start:.6f}", flush=True)


main()
