"""Makes the datasets. Each is a directory with catalog.db, iceberg/ and delta/."""

import os
import uuid
from pathlib import Path

from deltalake import DeltaTable, Field, write_deltalake
from pyiceberg.transforms import DayTransform

from . import delta, iceberg
from .rows import day_name, deleted_positions, make_rows


def file_name(number: int) -> str:
    """As long as the names that Spark writes."""
    return f"part-{number:05}-{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}.c000.snappy.parquet"


def make_history(root: str, commits: int, files_per_commit: int, rows_per_file: int) -> None:
    """Each commit adds a day. The two tables share their data files, as hard links."""
    iceberg_table = iceberg.create(Path(root), "events")
    with iceberg_table.update_spec() as spec:
        spec.add_field("ts", DayTransform(), "ts_day")
    delta_dir = Path(root, "delta", "events")
    delta_table = DeltaTable.create(delta_dir, delta.PARTITIONED, partition_by=["day"])
    for day in range(commits):
        partition = delta_dir / f"day={day_name(day)}"
        partition.mkdir()
        paths = []
        for number in range(day * files_per_commit, (day + 1) * files_per_commit):
            path = iceberg.directory(iceberg_table) / "data" / f"ts_day={day_name(day)}" / file_name(number)
            iceberg.write_file(iceberg_table, path, make_rows(number * rows_per_file, rows_per_file, day))
            os.link(path, partition / path.name)
            paths.append(path)
        iceberg.commit_files(iceberg_table, paths)
        delta.commit_files(delta_table, day_name(day), paths)


def make_rewrites(root: str, count: int) -> None:
    """Tables of one file each, in the writer's own encoding, which would read wrong as plain Parquet."""
    rows, positions = make_rows(0, count), deleted_positions(count)

    deleted, renamed = iceberg.create(Path(root), "deleted"), iceberg.create(Path(root), "renamed")
    for table in deleted, renamed:
        table.append(rows)
    iceberg.delete_positions(deleted, positions)
    with renamed.update_schema() as schema:
        schema.rename_column("note", "remark")

    for name in "deleted", "added":
        write_deltalake(Path(root, "delta", name), rows, target_file_size=1 << 30)
    delta.delete_positions(Path(root, "delta", "deleted"), positions)
    DeltaTable(Path(root, "delta", "added")).alter.add_columns(Field("remark", "string"))
