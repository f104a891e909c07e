"""Real mounts, and what the catfs command says of their tables."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


def catfs(*args):
    return subprocess.run([os.environ["CATFS_BIN"], *args], capture_output=True, text=True, timeout=60)


@dataclass
class Table:
    path: Path  # in the mount
    location: Path  # in the warehouse

    def meta(self):
        return json.loads((self.path / ".meta/table.json").read_bytes())

    def at(self, version):
        return Table(self.path.with_name(f"{self.path.name}@{version}"), self.location)

    def versions(self):
        """Return the lines of versions.tsv, as dicts."""
        header, *lines = (line.split("\t") for line in (self.path / ".meta/versions.tsv").read_text().splitlines())
        return [dict(zip(header, line, strict=True)) for line in lines]

    def files(self):
        """Return `catfs files`, relative to the table."""
        listed = json.loads(Mount.run("files", "--json", self.path))
        return sorted(str(Path(file["path"]).relative_to(self.path)) for file in listed)

    def problems(self):
        """Return the messages of `catfs check`, one a line. Its exit code only repeats them."""
        report = json.loads(catfs("check", "--json", self.path).stdout)
        return "\n".join(problem["message"] for problem in report["problems"])


@dataclass
class Mount:
    warehouse: Path
    path: Path

    @staticmethod
    def run(*args):
        result = catfs(*args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def sync(self):
        self.run("sync", self.path)

    def table(self, name):
        namespace, _, table = name.rpartition(".")
        directory = self.warehouse / f"{namespace}.db" if namespace else self.warehouse
        return Table(self.path / "spark_catalog" / (namespace or "default") / table, directory / table)


@contextlib.contextmanager
def mounted(warehouse, path, *flags):
    Mount.run("mount", *flags, warehouse, path)
    try:
        yield Mount(warehouse, path)
    finally:
        if catfs("unmount", path).returncode != 0:
            Mount.run("unmount", "--force", path)
