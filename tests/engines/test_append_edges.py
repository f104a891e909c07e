"""Values and names that a writer can get wrong with no error, checked with pyiceberg's filters."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo, IsNull
from support.mounts import catfs
from support.rows import ids, rows_of


def append(table, path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    table.catfs("append", path)


@pytest.mark.parametrize(
    ("kind", "transform", "version"),
    [("string", "s", 1), ("string", "truncate(4, s)", 2), ("string", "s", 3), ("binary", "s", 2)],
)
def test_empty_text_and_the_text_null_are_values(agreement, tmp_path, kind, transform, version):
    table = agreement(f"sql.db.edges_{kind}_{version}")
    properties = [f"--property=format-version={version}", "--property=commit.manifest-merge.enabled=true"]
    table.catfs("create", "--columns", f"id bigint, s {kind}", "--partition-by", transform, *properties)
    values = []
    for batch in ["a", ""], [""], ["", None], [None], ["null", None, "null_", "nullable"], ["z"]:
        batch = pa.array(batch, pa.string()).cast(kind)
        append(table, tmp_path / "new.parquet", id=range(len(values), len(values) + len(batch)), s=batch)
        values += batch.to_pylist()
    for value in set(values):
        found = table.in_pyiceberg().scan(IsNull("s") if value is None else EqualTo("s", value)).to_arrow()
        assert ids(rows_of(found)) == [i for i, other in enumerate(values) if other == value], value
    assert [row["s"] for row in table.rows()] == values
    assert table.writer.sql("SELECT count(*) FROM {t} WHERE length(s) = 0")[0][0] == 3


def test_a_partitioned_tables_files_keep_their_values(agreement, tmp_path):
    table = agreement("sql.db.from_directories")
    table.catfs("create", "--columns", "id bigint, p string, n int")
    append(table, tmp_path / "p=a%2Fb/n=7/f.parquet", id=[1])
    append(table, tmp_path / "p=__HIVE_DEFAULT_PARTITION__/n=7/f.parquet", id=[2], n=pa.array([8], pa.int32()))
    for value in "seven", 2**40:
        with pytest.raises(AssertionError, match="gives no int"):
            append(table, tmp_path / f"n={value}/f.parquet", id=[3])
    assert table.rows() == [{"id": 1, "p": "a/b", "n": 7}, {"id": 2, "p": None, "n": 8}]


def test_names_that_differ_in_case_are_two_columns(agreement, lakehouse, tmp_path):
    table = agreement("sql.db.two_cases")
    schema = pa.schema({"a": pa.int64(), "A": pa.int64()})
    lakehouse.pyiceberg.create_table("db.two_cases", schema, properties={"write.format.default": "orc"})
    table.mount.sync()
    append(table, tmp_path / "f.parquet", A=[7])
    assert table.in_pyiceberg().scan().to_arrow().to_pylist() == [{"a": None, "A": 7}]


def test_alter_keeps_the_name_mapping_true(agreement, tmp_path):
    table = agreement("sql.db.mapped")
    table.catfs("create", "--columns", "id bigint, a bigint")

    def add_file(name, **columns):
        pq.write_table(pa.table(columns), table.table.location / name)
        table.in_pyiceberg().add_files([str(table.table.location / name)])
        table.mount.sync()

    add_file("1.parquet", id=[1], a=[10])
    table.catfs("alter", "--rename-column", "a=z", "--add-column", "b bigint")
    add_file("2.parquet", id=[2], z=[20], b=[30])
    assert "know another column as a" in catfs("alter", table.table.path, "--add-column", "a bigint").stderr
    assert table.rows() == [{"id": 1, "z": 10, "b": None}, {"id": 2, "z": 20, "b": 30}]
