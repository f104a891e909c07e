"""Runs the code of docs/readers.md, so that the page cannot drift from what works."""

import re
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from support.rows import rows_of

READERS = ["Spark", "DuckDB", "pyarrow", "pandas", "Polars"]

# What a reader raises when it refuses a table, as against a mistake in the page or the test.
READ_ERRORS = (PySparkException, Py4JJavaError, duckdb.Error, pa.ArrowException, pl.exceptions.PolarsError, OSError)

PAGE = (Path(__file__).parents[3] / "docs/readers.md").read_text(encoding="utf-8")
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
BLOCKS = {title: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for title, text in SECTIONS.items()}

# Unpacking fails if the page gains a block that nothing runs.
LOAD_TYPES, CODE_IS_A_STRING = BLOCKS.pop("Partition types")
ARROW_SCHEMA = BLOCKS["pyarrow"].pop(1)
CALLS = {title: dict(zip(("short", "exact"), blocks, strict=True)) for title, blocks in BLOCKS.items() if blocks}
assert list(CALLS) == READERS


def short_call(reader, table, spark):
    return run([CALLS[reader]["short"]], table, spark)


def exact_call(reader, table, spark, override=""):
    schema = "" if reader in ("Spark", "DuckDB") else ARROW_SCHEMA
    return run([LOAD_TYPES, override, schema, CALLS[reader]["exact"]], table, spark)


def run(blocks, table, spark):
    names = {"table": str(table.path), "spark": spark}
    exec("\n".join(blocks), names)
    return rows_of(names["rows"])


def guesses():
    """Yield (directories, reader, cell) for each cell of the page's table."""
    lines = [line for line in SECTIONS["What the short calls get wrong"].splitlines() if line.startswith("|")]
    header, _, *body = ([cell.strip().replace("`", "") for cell in line.strip("|").split("|")] for line in lines)
    for directories, *cells in body:
        for reader, cell in zip(header[1:], cells, strict=True):
            yield directories, reader, cell
