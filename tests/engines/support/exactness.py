"""Holds every reader of a table in the mount to the rows that the format's own reader gave."""

from pyspark.sql.types import DataType

from support import manual
from support.manual import READ_ERRORS, READERS


def differences(table, expected, spark, readers=READERS):
    """Yield a line for each reader that gets other rows."""
    if not expected and not any(table.path.iterdir()):
        return  # most readers refuse a directory with no files
    for reader in readers:
        try:
            rows = manual.exact_call(reader, table, spark)
        except READ_ERRORS as error:
            yield f"{reader} fails on {table.path}: {str(error)[:600]}"
            continue
        if rows != expected:
            yield f"{reader} misreads {table.path}: {first_difference(rows, expected)}"


def assert_reads(table, expected, spark):
    assert expected, "a table with no rows proves nothing"
    found = list(differences(table, expected, spark))
    assert not found, "\n".join(found)


def first_difference(rows, expected):
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    got, want = next(pair for pair in zip(rows, expected, strict=True) if pair[0] != pair[1])
    if got.keys() != want.keys():
        return f"the columns are {list(got)}, not {list(want)}"
    wrong = [key for key in want if [got[key]] != [want[key]]]
    return "; ".join(f"{key} is {got[key]!r}, not {want[key]!r}" for key in wrong) + f" (id {want.get('id')})"


def declared_columns(meta):
    """Return table.json's columns as (name, type), spelled as Spark spells them."""
    columns = meta["columns"] + meta["partition_columns"]
    return [(column["name"], DataType.fromDDL(column["type"]).simpleString()) for column in columns]


def expected_columns(schema, meta):
    """Return a Spark schema in the same form, with the partition columns last."""
    last = [column["name"] for column in meta["partition_columns"]]
    names = [name for name in schema.names if name not in last] + last
    return [(name, schema[name].dataType.simpleString()) for name in names]
