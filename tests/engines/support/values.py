"""Seeded rows for any Arrow schema, made of the values that conversions get wrong."""

import datetime
import itertools
import math
import random
from decimal import Decimal

import pyarrow as pa

# Long or repeated values are there for Parquet's dictionaries, and the rest for partition directories.
STRINGS = ["", "007", "a b", "é日本", "a/b=c", "100%", "x" * 70]
FLOATS = [0.0, 0.1, -2.5, 3e38, math.inf, math.nan]
DATES = [datetime.date(2024, 2, 29), datetime.date(1969, 12, 31), datetime.date(9999, 12, 31)]
# Nanoseconds since 1970, which readers turn INT96 into, reach neither the year 1600 nor 9999.
TIMES = ["2024-02-29 10:11:12.123456", "1969-12-31 23:59:59.999999", "9999-12-30 23:59:59", "1600-01-01 00:00:00"]


class Values:
    def __init__(self, seed, **choices):
        """choices limits the values of the columns that it names."""
        self.random = random.Random(seed)
        self.choices = choices
        self.ids = itertools.count()

    def rows(self, schema, count):
        """Return a table whose id column goes on counting from the last one."""
        columns = {field.name: self.column(field, count) for field in schema}
        return pa.Table.from_pydict(columns, schema)

    def column(self, field, count):
        if field.name == "id":
            return list(itertools.islice(self.ids, count))
        if choices := self.choices.get(field.name):
            return list(itertools.islice(itertools.cycle(self.random.sample(choices, len(choices))), count))
        return [self.value(field) for _ in range(count)]

    def value(self, field):
        kind, choice, length = field.type, self.random.choice, self.random.randrange(4)
        if field.nullable and self.random.random() < 0.15:
            return None
        match kind:
            case pa.StructType():
                return {child.name: self.value(child) for child in kind}
            case pa.MapType():
                return [(f"k{i}", self.value(kind.item_field)) for i in range(length)]
            case pa.ListType() | pa.LargeListType():
                return [self.value(kind.value_field) for _ in range(length)]
            case pa.Decimal128Type():
                most = 10**kind.precision - 1
                return Decimal(f"{choice([most, -most, -1, self.random.randrange(most)])}e-{kind.scale}")
            case pa.TimestampType():
                return datetime.datetime.fromisoformat(choice(TIMES))
        if pa.types.is_integer(kind):
            limit = 2 ** (kind.bit_width - 1)
            return choice([-limit, limit - 1, self.random.randrange(-9, 100)])
        if pa.types.is_floating(kind):
            return choice(FLOATS)
        if pa.types.is_boolean(kind):
            return choice([False, True])
        if pa.types.is_date(kind):
            return choice(DATES)
        if kind in (pa.binary(), pa.large_binary()):
            return b"\xff\x00"[:length] + self.random.randbytes(length)
        return choice(STRINGS)
