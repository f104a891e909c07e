"""catfs types and unescapes partition values as Spark does."""

import re

import pytest
from support.layouts import NULL
from support.rows import rows_of
from support.spark import columns_of

TIMESTAMP = "2024-01-05 10%3A00%3A00"

# fmt: off
SINGLE_VALUES = [
    "1", "+1", "%2B1", "-0", "007", "%31", "١٢", " 1", "1 ", "1_000", "1,000", "0x10", "1L", "-", ".",
    "2147483647", "2147483648", "-2147483648", "-2147483649", "9223372036854775807", "9223372036854775808",
    "9" * 38, "9" * 39, "0" * 20 + "9" * 20,
    "1e3", "1E+3", "1.5e1", "1.5e3", "0e5", "1e37", "1e38", "1e400", "1e99999", "1e-3",
    "1.", "1.0", ".5", "1d", "1f", "0x1p3", "NaN", "-NaN", "nan", "Infinity", "-Infinity", "inf",
    "2024-01-05", "2024-1-5", "2024-02-29", "2023-02-29", "2024-02-30", "2024-01", "20240105", "2024%2D01%2D05",
    "0000-01-01", "1582-10-10", "+12024-01-05", "12024-01-05", "-0001-01-05", "2024-01-05 ", "2024-01-05x",
    TIMESTAMP, f"{TIMESTAMP}.5", f"{TIMESTAMP}.", f"{TIMESTAMP}.12", f"{TIMESTAMP}.123456", f"{TIMESTAMP}Z",
    "2024-01-05 10:00:00", "2024-01-05%2010%3A00%3A00", "2024-01-05T10%3A00%3A00", "2024-01-05 10%3A00",
    "2024-01-05 1%3A00%3A00", "2024-01-05 24%3A00%3A00", "2024-01-05 23%3A59%3A60", "2024-02-30 10%3A00%3A00",
    "10%3A00%3A00", "10%3A00%3A00.5", "10%3A00", "true", "null", NULL, NULL.lower(),
]

MIXES = [
    ["1", NULL], ["a", NULL], ["2024-01-05", NULL], ["1", "a"], ["01001", "2A001"],
    ["1", "2147483648"], ["1", "1.5"], ["2147483648", "1.5"], ["9" * 20, "1.5"], ["1", "NaN"],
    ["1", "9" * 25], ["1", "1e3"], ["2147483648", "1e3"], ["1e3", "1e5"], ["9" * 38, "9" * 39],
    ["1", "2147483648", "1.5"], ["1", "2147483648", "9" * 19],
    ["2024-01-05", TIMESTAMP], ["2024-01-05", "1"], [TIMESTAMP, "1.5"], ["2024-01-05", "2024-1-5"],
]
# fmt: on

# Escaped UTF-8 is left out: catfs decodes it on purpose, and Spark does not.
ESCAPES = ["a%2Fb", "a%2fb", "%25", "%2541", "100%", "%4", "%zz", "%%41", "%+1", "%-1", "a+b", "a b", "a%20b", "é"]
ESCAPES += ["a=b", "a%3Db", "%09", "%0A", "%5C", "%5CN", "%7F", "%E9", "%FF%41", NULL, NULL.replace("_", "%5F")]


@pytest.mark.parametrize("values", [[value] for value in SINGLE_VALUES] + MIXES, ids=" | ".join)
def test_type(spark, layouts, values):
    table = layouts.of_directories(*(f"p={value}" for value in values))
    assert table.meta()["partition_columns"] == inferred_by(spark, table)


@pytest.mark.parametrize("column", ["a%3Db", "a%2Fb", "a b", "é", "a.b", "100%", "Year"])
def test_column_name(spark, layouts, column):
    table = layouts.of_directories(f"{column}=1")
    assert table.meta()["partition_columns"] == inferred_by(spark, table)


@pytest.mark.parametrize("name", ["_SUCCESS", "empty.parquet"])
def test_type_beside_a_directory_with_no_rows(spark, layouts, name):
    table = layouts.of_files("p=1/f.parquet", empty=[f"p=x/{name}"])
    assert table.meta()["partition_columns"] == inferred_by(spark, table)


def test_unescaping(spark, layouts):
    table = layouts.of_directories(*(f"p={value}" for value in ESCAPES))
    expected = {f"p={ESCAPES[row['id']]}": row["p"] for row in rows_of(spark.read.parquet(str(table.location)))}
    lines = (table.path / ".meta/partitions.tsv").read_text(encoding="utf-8").split("\n")[1:-1]
    assert {line.split("\t")[0]: tsv_value(line.split("\t")[-1]) for line in lines} == expected


def inferred_by(spark, table):
    # Given the files' columns, Spark adds the partition columns without running a job.
    return columns_of(spark.read.schema("id bigint").parquet(str(table.location)))[1:]


def tsv_value(text):
    escapes = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
    return None if text == r"\N" else re.sub(r"\\(.)", lambda match: escapes[match[1]], text)
