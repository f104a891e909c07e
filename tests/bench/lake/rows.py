"""The rows of every table: mixed types, and the same in each run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FIRST_DAY = np.datetime64("2026-01-01")
MICROSECONDS_A_DAY = 86_400_000_000
CATEGORIES = pa.array([f"category-{i}" for i in range(40)])

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("ts", pa.timestamp("us", "UTC")),
        ("category", pa.string()),
        ("note", pa.string()),
        ("quantity", pa.int32()),
        ("amount", pa.decimal128(12, 2)),
        ("score", pa.float64()),
        ("paid", pa.bool_()),
    ]
)


def day_name(day: int) -> str:
    return str(FIRST_DAY + day)


def make_rows(first_id: int, count: int, day: int = 0) -> pa.Table:
    random = np.random.default_rng(first_id)
    times = np.sort(random.integers(MICROSECONDS_A_DAY, size=count)).astype("timedelta64[us]")
    columns = [
        pa.array(np.arange(first_id, first_id + count)),
        pa.array(FIRST_DAY + day + times),
        CATEGORIES.take(random.integers(len(CATEGORIES), size=count)),
        pc.binary_join_element_wise("order", pa.array(random.integers(10**9, size=count)).cast(pa.string()), "-"),
        pa.array(random.integers(100, size=count)),
        pa.array(random.integers(100_000, size=count) / 100),
        pa.array(random.random(count), mask=random.random(count) < 0.1),
        pa.array(random.random(count) < 0.5),
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)


def deleted_positions(count: int) -> list[int]:
    """One row in a hundred, all over the file, so that no page can be kept as it is."""
    return np.sort(np.random.default_rng(0).choice(count, count // 100, replace=False)).tolist()
