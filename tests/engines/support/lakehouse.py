"""A warehouse and three Iceberg catalogs, as Spark, pyiceberg and catfs are each told of them."""

import contextlib
from dataclasses import dataclass

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from support.mounts import Mount, Table, mounted
from support.spark import with_formats
from support.writers import SparkIceberg


class Lakehouse:
    """Spark makes the database of the catalog jdbc, and pyiceberg that of sql. Each catalog has the namespace db."""

    def __init__(self, spark, root):
        self.root = root
        self.warehouse = root / "warehouse"
        self.warehouse.mkdir()
        self.options = {"hadoop": {"type": "hadoop", "warehouse": str(root / "hadoop")}}
        for name in "jdbc", "sql":
            self.options[name] = {"type": "jdbc", "uri": f"jdbc:sqlite:{root / name}.db", "warehouse": str(root / name)}
        for name in self.options:
            (root / name).mkdir()
        self.pyiceberg = SqlCatalog("sql", uri=f"sqlite:///{root}/sql.db", warehouse=f"file://{root}/sql")
        self.pyiceberg.create_namespace("db")
        self.spark = with_formats(spark, self.options)
        for name in "hadoop", "jdbc":
            self.spark.sql(f"CREATE NAMESPACE {name}.db")

    def load(self, name):
        """Return a table in pyiceberg. It has no catalog for Spark's two, so there it reads Spark's metadata file."""
        catalog, _, identifier = name.partition(".")
        if catalog == "sql":
            return self.pyiceberg.load_table(identifier)
        return StaticTable.from_metadata(
            SparkIceberg(self.spark, name).java().operations().current().metadataFileLocation()
        )

    @contextlib.contextmanager
    def mounted(self, scratch):
        """Mount with empty caches. Spark's two catalogs are given in Spark's own keys."""
        settings = ["catalog.sql.type=iceberg", "catalog.sql.catalog_type=sql"]
        settings += [f"catalog.sql.uri=sqlite:///{self.root}/sql.db", f"catalog.sql.warehouse={self.root}/sql"]
        for name in "hadoop", "jdbc":
            settings.append(f"spark.sql.catalog.{name}=org.apache.iceberg.spark.SparkCatalog")
            settings += [f"spark.sql.catalog.{name}.{key}={value}" for key, value in self.options[name].items()]
        with self.mounted_with(settings, scratch) as mount:
            yield Catalogs(mount.warehouse, mount.path)

    def extended(self, scratch):
        """Mount only spark_catalog, with the catalog sql as its extension."""
        options = {"extension": "iceberg", "catalog_type": "sql", "catalog_name": "sql"}
        options |= {"uri": f"sqlite:///{self.root}/sql.db", "extension_warehouse": self.root / "sql"}
        return self.mounted_with([f"catalog.spark_catalog.{key}={value}" for key, value in options.items()], scratch)

    def mounted_with(self, settings, scratch):
        flags = [f"--conf={setting}" for setting in [*settings, f"cache.dir={scratch}/cache"]]
        return mounted(self.warehouse, scratch / "mount", *flags)


@dataclass
class Catalogs(Mount):
    def table(self, name):
        """A name of three parts or more is in an Iceberg catalog."""
        catalog, *levels = name.split(".")
        if len(levels) < 2:
            return super().table(name)
        return Table(
            self.path / catalog / ".".join(levels[:-1]) / levels[-1], self.warehouse.parent.joinpath(catalog, *levels)
        )
