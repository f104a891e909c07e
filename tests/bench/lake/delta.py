"""Writes Delta tables with deltalake."""

import json
import struct
import time
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.transaction import AddAction
from pyroaring import BitMap

from .rows import SCHEMA

PARTITIONED = SCHEMA.append(pa.field("day", pa.date32()))
VECTOR_MAGIC = 1681511377
# All zeros, whose Z85 form is all zeros too.
VECTOR_ID, VECTOR_ID_Z85 = uuid.UUID(int=0), "0" * 20


def log_file(table: Path, version: int) -> Path:
    return table / "_delta_log" / f"{version:020}.json"


def statistics(path: Path) -> str:
    """A real writer records these, and they are most of a log's bytes."""
    group = pq.read_metadata(path).row_group(0)
    columns = {name: group.column(i).statistics for i, name in enumerate(SCHEMA.names)}
    stats = {
        "numRecords": group.num_rows,
        "minValues": {name: column.min for name, column in columns.items()},
        "maxValues": {name: column.max for name, column in columns.items()},
        "nullCount": {name: column.null_count for name, column in columns.items()},
    }
    return json.dumps(stats, default=lambda value: value.isoformat() if hasattr(value, "isoformat") else float(value))


def commit_files(table: DeltaTable, day: str, paths: list[Path]) -> None:
    now = time.time_ns() // 1_000_000
    actions = [
        AddAction(f"day={day}/{path.name}", path.stat().st_size, {"day": day}, now, True, statistics(path))
        for path in paths
    ]
    table.create_write_transaction(actions, "append", PARTITIONED, partition_by=["day"])
    table.update_incremental()


def delete_positions(table: Path, positions: list[int]) -> None:
    """Deletes from the only file of version 0. deltalake reads deletion vectors, but does not write them."""
    (add,) = [
        action["add"] for action in map(json.loads, log_file(table, 0).read_text().splitlines()) if "add" in action
    ]
    vector = struct.pack("<IQI", VECTOR_MAGIC, 1, 0) + BitMap(positions).serialize()
    stored = struct.pack(">BI", 1, len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    (table / f"deletion_vector_{VECTOR_ID}.bin").write_bytes(stored)
    descriptor = {
        "storageType": "u",
        "pathOrInlineDv": VECTOR_ID_Z85,
        "offset": 1,
        "sizeInBytes": len(vector),
        "cardinality": len(positions),
    }
    now = time.time_ns() // 1_000_000
    features = ["deletionVectors"]
    actions = [
        {"commitInfo": {"timestamp": now, "operation": "DELETE"}},
        {
            "protocol": {
                "minReaderVersion": 3,
                "minWriterVersion": 7,
                "readerFeatures": features,
                "writerFeatures": features,
            }
        },
        {"remove": {"path": add["path"], "deletionTimestamp": now, "dataChange": True}},
        {"add": {**add, "deletionVector": descriptor}},
    ]
    log_file(table, 1).write_text("".join(json.dumps(action) + "\n" for action in actions))
