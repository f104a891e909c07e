"""An overwrite shows through the mount with no refresh or sync, which Spark's own cache needs."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import manual
from support.manual import READERS
from support.spark import SecondSpark, SparkError, input_files


def overwrite(spark, name, first, partition_by):
    frame = spark.range(first, first + 6, 1, 2).selectExpr("id", "int(id % 3) AS p")
    frame.write.saveAsTable(name, mode="overwrite", partitionBy=partition_by)
    return [{"id": i, "p": i % 3} for i in range(first, first + 6)]


def keep_listing(table, job):
    """Refill catfs's and the kernel's caches at each stage of a job, so that any could be left stale."""
    while not job.done():
        with contextlib.suppress(OSError):  # the table is being replaced
            list(table.path.rglob("*"))
        time.sleep(0.005)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with SecondSpark(tmp_path_factory.mktemp("second")) as other:
        yield other


@pytest.mark.parametrize(("name", "partition_by"), [("fresh", None), ("fresh_partitioned", "p")])
def test_overwrite(spark, mount, other, name, partition_by):
    table = mount.table(name)
    old = overwrite(spark, name, 0, partition_by)
    for reader in READERS:
        assert manual.exact_call(reader, table, spark) == old
    views = {f"{name}_direct": table.location, f"{name}_mounted": table.path}
    for view, path in views.items():
        other.sql(f"CREATE TEMPORARY VIEW {view} USING parquet OPTIONS (path '{path}')")
        assert other.sql(f"FROM {view} ORDER BY id") == old

    with ThreadPoolExecutor() as pool:
        job = pool.submit(overwrite, spark, name, 100, partition_by)
        keep_listing(table, job)
    new = job.result()

    for reader in reversed(READERS):  # the quickest first
        assert manual.exact_call(reader, table, spark) == new
    assert table.files() == input_files(spark.table(name), table.location)

    for view in views:
        with pytest.raises(SparkError, match="(?s)FILE_NOT_EXIST.*REFRESH TABLE"):
            other.sql(f"FROM {view} ORDER BY id")
        other.sql(f"REFRESH TABLE {view}")
        assert other.sql(f"FROM {view} ORDER BY id") == new
