"""Each engine's result in one form, so that they can be compared."""

import datetime
import math

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyspark.sql


def rows_of(result):
    """Return dicts of Python values, ordered by the id column, or by all columns where there is none."""
    match result:
        case pyspark.sql.DataFrame():
            rows = [row.asDict(recursive=True) for row in result.collect()]
        case duckdb.DuckDBPyRelation():
            return rows_of(result.to_arrow_table())
        case pd.DataFrame():
            return rows_of(pa.Table.from_pandas(result))
        case pl.DataFrame():
            rows = result.to_dicts()
        case _:
            rows = result.to_pylist(maps_as_pydicts="strict")
    return sorted(map(comparable, rows), key=lambda row: row["id"] if "id" in row else repr(sorted(row.items())))


def comparable(value):
    match value:
        case dict():
            return {key: comparable(item) for key, item in value.items()}
        case list():
            return [comparable(item) for item in value]
        case datetime.datetime() if value.tzinfo:
            return value.astimezone(datetime.UTC).replace(tzinfo=None)
        case float() if math.isnan(value):
            return math.nan  # containers compare by identity first
    return value


def ids(rows):
    return [row["id"] for row in rows]
