"""A reader of an Iceberg or Delta table gets one version of it, whatever is committed before or meanwhile."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support.exactness import assert_reads
from support.rows import rows_of
from support.writers import Deltalake, SparkDelta, SparkIceberg

DELETE_FILES = {"iceberg": "'write.delete.mode' = 'merge-on-read'", "delta": "'delta.enableDeletionVectors' = 'true'"}


@pytest.mark.parametrize("kind", DELETE_FILES)
def test_an_overwrite_and_a_delete(spark, lakehouse, catalogs, kind):
    name = "hadoop.db.nine_hundred" if kind == "iceberg" else "nine_hundred"
    table = catalogs.table(name)
    writer = (
        SparkIceberg(lakehouse.spark, name) if kind == "iceberg" else SparkDelta(lakehouse.spark, name, table.location)
    )
    writer.sql(f"CREATE TABLE {{t}} USING {kind} TBLPROPERTIES ({DELETE_FILES[kind]}) AS FROM range(1900)")
    writer.sql("INSERT OVERWRITE {t} FROM range(1000)")
    writer.sql("DELETE FROM {t} WHERE id % 10 = 0")
    catalogs.sync()
    data_files = [file for file in table.location.rglob("*.parquet") if not file.stem.endswith("-deletes")]
    assert sum(pq.read_metadata(file).num_rows for file in data_files) == 2900
    expected = [{"id": i} for i in range(1000) if i % 10]
    assert_reads(table, expected, spark)

    # These list now and read later. Their files are rewritten ones, which the commit then replaces.
    queries = [spark.read.parquet(str(table.path)), ds.dataset(table.path)]
    listed = [str(table.path / file) for file in table.files()]
    writer.sql("INSERT OVERWRITE {t} VALUES (-1)")
    catalogs.sync()
    assert_reads(table, [{"id": -1}], spark)
    assert rows_of(queries[0]) == rows_of(queries[1].to_table()) == rows_of(duckdb.read_parquet(listed)) == expected


def pyiceberg_overwriter(lakehouse, catalogs):
    table = lakehouse.pyiceberg.create_table("db.streamed", pa.schema({"id": "int64"}))

    def overwrite(rows):
        with table.transaction() as transaction:
            if table.current_snapshot():
                transaction.delete("true")
            for batch in rows.to_batches():
                transaction.append(pa.Table.from_batches([batch]))

    return catalogs.table("sql.db.streamed"), overwrite


def deltalake_overwriter(_, catalogs):
    table = catalogs.table("streamed")

    def overwrite(rows):
        Deltalake("streamed", table.location).write(rows, "overwrite", target_file_size=1)

    return table, overwrite


@pytest.mark.parametrize("overwriter", [pyiceberg_overwriter, deltalake_overwriter])
def test_a_stream_of_commits(lakehouse, catalogs, overwriter):
    """Each commit replaces every file, and every row of a version has that version's number."""
    table, overwrite = overwriter(lakehouse, catalogs)

    def commit(numbers):
        for number in numbers:
            overwrite(pa.concat_tables([pa.table({"id": [number] * 10_000})] * 3))

    def read():
        return [pq.read_table(entry.path)["id"] for entry in list(os.scandir(table.path))]

    commit([0])
    catalogs.sync()
    assert len(read()) > 1
    number, deadline = 0, time.monotonic() + 60
    with ThreadPoolExecutor() as pool:
        job = pool.submit(commit, range(1, 16))
        while number < 15:  # with no sync, so each commit must show by itself
            values = pa.chunked_array([chunk for file in read() for chunk in file.chunks], pa.int64())
            [seen] = values.unique().to_pylist()
            assert len(values) == 30_000
            assert seen >= number
            number = seen
            assert time.monotonic() < deadline, job.done() and job.result()
