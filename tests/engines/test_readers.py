"""The calls of docs/readers.md return Spark's rows, and go wrong only as the page says."""

import datetime
import functools

import pytest
from support import manual, tables
from support.manual import READERS
from support.rows import rows_of


@pytest.fixture(scope="module")
def spark_rows(spark, written):
    return functools.cache(lambda name: rows_of(tables.read_location(spark, name, written[name])))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", tables.PARQUET)
def test_exact_call(spark, written, spark_rows, name, reader):
    assert bool(spark_rows(name)) == (name != "no_rows")
    assert manual.exact_call(reader, written[name], spark) == spark_rows(name)


@pytest.mark.parametrize("name", ["as_csv", "as_json"])
def test_exact_call_of_spark_reads_other_formats(spark, written, name):
    assert manual.exact_call("Spark", written[name], spark) == rows_of(spark.table(name))


def test_spark_reads_orc(spark, written):
    assert rows_of(spark.read.orc(str(written["as_orc"].path))) == rows_of(spark.table("as_orc"))


@pytest.mark.parametrize("reader", READERS)
def test_exact_call_reads_a_time_of_day_as_text(spark, layouts, reader):
    table = layouts.of_directories("p=10%3A00%3A00")
    assert manual.exact_call(reader, table, spark) == [{"id": 0, "p": "10:00:00"}]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", ["plain", "sales.bucketed", "killed", *tables.SINKS])
def test_short_call_where_there_is_nothing_to_guess(spark, written, spark_rows, name, reader):
    assert manual.short_call(reader, written[name], spark) == spark_rows(name)


@pytest.mark.parametrize("reader", READERS)
def test_leading_zeros_stay_only_when_declared(spark, written, reader):
    table = written["sales.zeros"]
    assert [row["code"] for row in manual.exact_call(reader, table, spark)] == [7, 10, 7]
    declared = manual.exact_call(reader, table, spark, manual.CODE_IS_A_STRING)
    assert [row["code"] for row in declared] == ["007", "010", "7"]
    assert declared == rows_of(spark.table("sales.zeros"))


@pytest.mark.parametrize(("directories", "reader", "cell"), list(manual.guesses()))
def test_table_of_guesses(spark, layouts, directories, reader, cell):
    table = layouts.of_directories(*directories.split(", "))
    assert guess(reader, table, spark, column=directories.partition("=")[0]) == cell


def guess(reader, table, spark, column):
    try:
        rows = manual.short_call(reader, table, spark)
    except manual.READ_ERRORS:
        return "fails"
    if not rows:
        return "no rows"
    value = rows[0][column]
    return type(value).__name__ if isinstance(value, datetime.date) else repr(value)
