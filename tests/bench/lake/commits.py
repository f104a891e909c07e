"""Commits to a copy of the history dataset.

Neither library says when its commit lands. So it commits to a staging catalog or log, which is not mounted,
and `publish` repeats the one atomic step where the mount sees it.
"""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import DeltaTable

from . import delta, iceberg
from .rows import day_name, make_rows

ROWS = 100


class IcebergCommits:
    """Manifests hold absolute paths, so only the catalog is copied. What is new goes in `additions`, in the table."""

    def __init__(self, root: str, copy: str, additions: str) -> None:
        self.database = shutil.copy(Path(root, "catalog.db"), copy)
        staging = iceberg.open_catalog(shutil.copy(self.database, Path(copy, "staging.db")))
        self.additions = Path(additions)
        self.table = staging.load_table((iceberg.NAMESPACE, "events"))
        with self.table.transaction() as transaction:
            transaction.set_properties({"write.metadata.path": f"file://{additions}/metadata"})

    def stage(self, name: str) -> str:
        path = self.additions / "data" / name
        iceberg.write_file(self.table, path, make_rows(0, ROWS))
        iceberg.commit_files(self.table, [path])
        return name

    def publish(self) -> int:
        with closing(sqlite3.connect(self.database)) as connection:
            connection.execute(
                "UPDATE iceberg_tables SET previous_metadata_location = metadata_location, metadata_location = ?",
                [self.table.metadata_location],
            )
            connection.commit()
            return time.time_ns()


class DeltaCommits:
    def __init__(self, root: str, copy: str) -> None:
        self.served, self.staging = Path(copy, "delta", "events"), Path(copy, "staging")
        source = Path(root, "delta", "events")
        shutil.copytree(source, self.served, copy_function=os.link, ignore=shutil.ignore_patterns("_delta_log"))
        for table in self.served, self.staging:
            shutil.copytree(source / "_delta_log", table / "_delta_log")
        self.table = DeltaTable(self.staging)

    def stage(self, name: str) -> str:
        self.publish_checkpoint()
        path = self.served / f"day={day_name(0)}" / name
        pq.write_table(make_rows(0, ROWS), path)
        delta.commit_files(self.table, day_name(0), [path])
        return str(path.relative_to(self.served))

    def publish(self) -> int:
        staged, served = (delta.log_file(table, self.table.version()) for table in (self.staging, self.served))
        now = time.time_ns()
        os.link(staged, served)
        return now

    def publish_checkpoint(self) -> None:
        staged, served = self.staging / "_delta_log", self.served / "_delta_log"
        for checkpoint in staged.glob("*.checkpoint.parquet"):
            if not (served / checkpoint.name).exists():
                os.link(checkpoint, served / checkpoint.name)
                os.replace(shutil.copy(staged / "_last_checkpoint", self.staging), served / "_last_checkpoint")
