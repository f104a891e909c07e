"""Tables laid out file by file, for shapes that Spark would not write."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq

NULL = "__HIVE_DEFAULT_PARTITION__"


class Layouts:
    def __init__(self, mount):
        self.mount = mount
        self.numbers = itertools.count()

    def of_files(self, *paths, empty=()):
        """Make a table. Each of paths is a Parquet file with one row, whose id is its place among them."""
        table = self.mount.table(f"t{next(self.numbers)}")
        for path in (*paths, *empty):
            (table.location / path).parent.mkdir(parents=True, exist_ok=True)
            (table.location / path).touch()
        for i, path in enumerate(paths):
            pq.write_table(pa.table({"id": [i]}), table.location / path)
        self.sync()
        return table

    def of_directories(self, *directories):
        """Make a table with one such file in each directory."""
        return self.of_files(*(f"{directory}/part-{i}.parquet" for i, directory in enumerate(directories)))

    def sync(self):
        self.mount.sync()
