"""Seeded table histories, compared with the mount after every step and again by time travel."""

from support import exactness
from support.manual import READERS

COLUMNS = """id bigint, n int, ratio float, price decimal(9,2), wide decimal(30,4), note string, flag boolean,
    day date, moment timestamp, wall_clock timestamp_ntz, bytes binary, matrix array<array<int>>,
    record struct<a:int, b:string, deep:struct<c:float, at:timestamp>>, items array<struct<sku:string, qty:int>>,
    lookup map<string, struct<x:int, y:string>>, region string"""

# For a second look at a version that every reader has read.
QUICK_READERS = ["DuckDB", "pyarrow", "Polars"]

REGIONS = ["007", "a b", None]


def insert(writer):
    writer.insert()


def merge(writer):
    writer.merge()


def overwrite(writer):
    writer.overwrite()


DELETE = "DELETE FROM {t} WHERE {some}"
UPDATE = "UPDATE {t} SET id = id + 1000 WHERE {some}"


def alter(*clauses):
    return [f"ALTER TABLE {{t}} {clause}" for clause in clauses]


def interleave(random, *sequences):
    """Shuffle the sequences together, keeping the order within each."""
    turns = [iterator for sequence in sequences for iterator in [iter(sequence)] * len(sequence)]
    random.shuffle(turns)
    return [next(iterator) for iterator in turns]


class History:
    def __init__(self, spark, mount, writer):
        self.spark = spark
        self.mount = mount
        self.writer = writer
        self.table = mount.table(writer.name)
        self.seen = {}  # the rows at each version, when it was made
        self.rows = []  # the rows now
        self.problems = []

    def play(self, *steps):
        """A step is SQL, or a function of the writer."""
        for step in steps:
            if isinstance(step, str):
                self.writer.sql(step)
            else:
                step(self.writer)
            self.rows, version = self.writer.read(), self.writer.version()
            self.seen.setdefault(version, self.rows)
            self.mount.sync()
            self.compare(f"after {getattr(step, '__name__', step)}", self.table, self.rows)
            self.compare_description(version)

    def shuffle(self, *sequences):
        self.play(*interleave(self.writer.values.random, *sequences))

    def compare(self, when, table, rows, readers=READERS):
        self.problems += [f"{when}: {line}" for line in exactness.differences(table, rows, self.spark, readers)]

    def compare_description(self, version):
        meta = self.table.meta()
        got = meta["format"], meta.get("version"), exactness.declared_columns(meta)
        want = self.writer.format, version, exactness.expected_columns(self.writer.schema(), meta)
        if got != want:
            self.problems.append(f"table.json has {got}, not {want}")

    def finish(self, cold):
        """Read each version that is left through cold, a mount that saw none of the commits. Then report."""
        table, versions = cold.table(self.writer.name), self.writer.versions()
        self.compare("from cold", table, self.rows, QUICK_READERS)
        for version in versions:
            if version in self.seen:
                self.compare("from cold", table.at(f"v{version}"), self.seen[version], QUICK_READERS)
            else:
                self.compare("from cold", table.at(f"v{version}"), self.writer.read(version))
        assert any(self.seen.values()), "a table with no rows proves nothing"
        assert not self.problems, "\n".join(self.problems)
        listed = {line["path"] for line in table.versions()}
        assert {table.at(f"v{version}").path.name for version in versions} <= listed
