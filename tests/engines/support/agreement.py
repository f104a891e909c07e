"""Checks an Iceberg table that catfs changed against both of the format's implementations."""

from support.exactness import assert_reads
from support.rows import rows_of
from support.values import Values
from support.writers import NULL_READS_AS_EMPTY, PyIceberg, SparkIceberg


def blurred(rows):
    return [row | {name: row.get(name) or None for name in NULL_READS_AS_EMPTY} for row in rows]


class Agreement:
    def __init__(self, spark, lakehouse, mount, name):
        self.spark = spark
        self.lakehouse = lakehouse
        self.mount = mount
        self.name = name
        self.table = mount.table(name)
        self.writer = SparkIceberg(lakehouse.spark, name, Values(1))

    def catfs(self, command, *args):
        self.mount.run(command, self.table.path, *args)

    def in_pyiceberg(self):
        return self.lakehouse.load(self.name)

    def rows(self):
        """Return the rows, on which Spark, pyiceberg and the mount must agree."""
        rows = self.writer.read()
        assert blurred(rows_of(self.in_pyiceberg().scan().to_arrow())) == blurred(rows)
        self.mount.sync()
        assert_reads(self.table, rows, self.spark)
        return rows

    def assert_engines_can_commit(self):
        writers = [self.writer]
        if self.name.startswith("sql."):
            writers.append(PyIceberg(self.lakehouse.pyiceberg, self.name, self.writer.values))
        before = len(self.writer.read())
        for writer in writers:
            writer.insert(2)
        assert len(self.rows()) == before + 2 * len(writers)
