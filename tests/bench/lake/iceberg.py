"""Writes Iceberg tables with pyiceberg."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriter, ManifestWriterV2
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation
from pyiceberg.table.update.snapshot import _FastAppendFiles
from pyiceberg.typedef import Record

from .rows import SCHEMA

NAMESPACE = "bench"
POSITION_DELETES = pa.schema(
    [
        pa.field("file_path", pa.string(), nullable=False, metadata={"PARQUET:field_id": "2147483546"}),
        pa.field("pos", pa.int64(), nullable=False, metadata={"PARQUET:field_id": "2147483545"}),
    ]
)


def open_catalog(database: Path | str) -> SqlCatalog:
    return SqlCatalog("lake", uri=f"sqlite:///{database}")


def create(root: Path, name: str) -> Table:
    warehouse = root / "iceberg"
    warehouse.mkdir(parents=True, exist_ok=True)
    catalog = open_catalog(root / "catalog.db")
    catalog.create_namespace_if_not_exists(NAMESPACE)
    return catalog.create_table((NAMESPACE, name), SCHEMA, location=f"file://{warehouse / NAMESPACE / name}")


def directory(table: Table) -> Path:
    return Path(table.location().removeprefix("file://"))


def write_file(table: Table, path: Path, rows: pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows.cast(table.schema().as_arrow()), path, store_schema=False, store_decimal_as_integer=True)


def commit_files(table: Table, paths: list[Path]) -> None:
    """Unlike add_files this sets no name mapping, so the table is as `append` would leave it."""
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for path in paths:
            append.append_data_file(parquet_file_to_data_file(table.io, table.metadata, f"file://{path}"))


class DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return {**super()._meta, "content": "deletes"}


class AddDeleteFiles(_FastAppendFiles):
    def new_manifest_writer(self, spec: PartitionSpec) -> ManifestWriter:
        return DeleteManifestWriter(
            spec, self.schema(), self.new_manifest_output(), self.snapshot_id, self._compression
        )


def delete_positions(table: Table, positions: list[int]) -> None:
    """Deletes from the table's only file. pyiceberg reads position deletes, but does not write them."""
    (task,) = table.scan().plan_files()
    path = directory(table) / "data" / "deletes.parquet"
    pq.write_table(pa.table([[task.file.file_path] * len(positions), positions], schema=POSITION_DELETES), path)
    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=f"file://{path}",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=len(positions),
        file_size_in_bytes=path.stat().st_size,
    )
    with table.transaction() as transaction, AddDeleteFiles(Operation.DELETE, transaction, table.io) as snapshot:
        snapshot.append_data_file(deletes)
