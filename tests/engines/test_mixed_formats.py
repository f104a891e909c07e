"""Plain, Iceberg and Delta tables are used side by side."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from support.exactness import assert_reads
from support.rows import rows_of


def test_duckdb_joins_across_catalogs(lakehouse, catalogs):
    lakehouse.spark.sql("""CREATE TABLE hadoop.db.orders USING iceberg
        TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')
        AS SELECT id, id % 2 AS customer FROM range(0, 10, 1, 1)""")
    lakehouse.spark.sql("DELETE FROM hadoop.db.orders WHERE id IN (0, 2)")
    orders, customers = catalogs.table("hadoop.db.orders"), catalogs.table("customers")
    customers.location.mkdir()
    pq.write_table(pa.table({"id": [0, 1], "name": ["ann", "bob"]}), customers.location / "f.parquet")
    catalogs.sync()
    query = f"""SELECT name, count(*) FROM '{orders.path}/*.parquet' o JOIN '{customers.path}/*.parquet' c
        ON o.customer = c.id GROUP BY name ORDER BY name"""
    assert duckdb.sql(query).fetchall() == [("ann", 3), ("bob", 5)]


def test_one_namespace_holds_every_format(spark, lakehouse, tmp_path):
    """The extension serves the catalog sql. The tables that it does not know are directories in the warehouse."""
    directory, sql = lakehouse.warehouse / "mixed.db", lakehouse.spark.sql
    sql("CREATE NAMESPACE sql.mixed")
    sql("CREATE TABLE sql.mixed.in_catalog USING iceberg AS SELECT 1 AS id")
    sql("SELECT 2 AS id").write.parquet(str(directory / "plain"))
    sql(f"CREATE TABLE delta.`{directory}/delta` USING delta AS SELECT 3 AS id")
    lakehouse.spark.conf.set("spark.sql.catalog.paths", "org.apache.iceberg.spark.SparkCatalog")
    lakehouse.spark.conf.set("spark.sql.catalog.paths.type", "hadoop")
    lakehouse.spark.conf.set("spark.sql.catalog.paths.warehouse", str(directory))
    sql("CREATE TABLE paths.by_path USING iceberg AS SELECT 0 AS id")
    sql("INSERT OVERWRITE paths.by_path SELECT 4")

    with lakehouse.extended(tmp_path) as mount:
        tables = {"in_catalog": "iceberg", "plain": "parquet", "delta": "delta", "by_path": "iceberg"}
        assert sorted(path.name for path in (mount.path / "spark_catalog/mixed").iterdir()) == sorted(tables)
        for value, (name, kind) in enumerate(tables.items(), 1):
            assert mount.table(f"mixed.{name}").meta()["format"] == kind
            assert_reads(mount.table(f"mixed.{name}"), [{"id": value}], spark)

        made = mount.table("mixed.made")
        mount.run("create", made.path, "--format", "iceberg", "--columns", "id int")
        sql("INSERT INTO sql.mixed.made VALUES (5)")
        mount.sync()
        assert_reads(made, rows_of(lakehouse.load("sql.mixed.made").scan().to_arrow()), spark)

        mount.table("mixed.made_plain").path.mkdir()
        assert (directory / "made_plain").is_dir()
        assert not lakehouse.pyiceberg.table_exists("mixed.made_plain")
