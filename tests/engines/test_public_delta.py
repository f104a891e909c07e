"""The Delta tables in $CATFS_PUBLIC_DATA, which old and foreign writers made, read as its delta.tsv says."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from support import manual
from support.exactness import differences
from support.mounts import Table, mounted
from support.writers import Deltalake

PUBLIC = os.environ.get("CATFS_PUBLIC_DATA") and os.path.abspath(os.environ["CATFS_PUBLIC_DATA"])


def manifest():
    if not PUBLIC:
        return []
    with Path(PUBLIC, "delta.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    if not PUBLIC:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("CATFS_PUBLIC_DATA is not set")
    root = tmp_path_factory.mktemp("public")
    shutil.copytree(Path(PUBLIC, "delta"), root / "warehouse")
    for directory, _, _ in os.walk(root):
        os.chmod(directory, 0o700)  # the original may be read-only, and pytest must remove the copy
    with mounted(root / "warehouse", root / "mount", f"--conf=cache.dir={root}/cache") as mount:
        yield mount


def table_of(mount, line):
    name = line["table"]
    return Table(mount.path / "spark_catalog/default" / name.replace(".", "%2E"), mount.warehouse / name)


def test_every_table_is_listed(public):
    listed = set((public.path / "spark_catalog/default").iterdir())
    assert listed == {table_of(public, line).path for line in manifest()}


@pytest.mark.parametrize("line", manifest(), ids=[line["table"] for line in manifest()])
def test_table(spark, public, line):
    table = table_of(public, line)
    meta = table.meta()
    assert (meta["format"], meta["version"]) == ("delta", int(line["version"]))
    columns = [column["name"] for column in meta["columns"] + meta["partition_columns"]]
    assert sorted(columns) == sorted(line["columns"].split(","))
    assert sum(path.is_file() for path in table.path.rglob("*")) == int(line["live_files"])
    assert len(manual.exact_call("pyarrow", table, spark)) == int(line["rows"])
    found = list(differences(table, Deltalake(line["table"], table.location).read(int(line["version"])), spark))
    assert not found, "\n".join(found)
