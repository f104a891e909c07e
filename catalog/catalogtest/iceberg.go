package catalogtest

import "github.com/catfs/catfs/catalog"

func (w writes) icebergTables() {
	definition := catalog.Table{
		Columns: w.columns("id bigint NOT NULL, at timestamp COMMENT 'é'"), PartitionColumns: w.columns("city string"),
		Partitioning: []string{"Days(at)", "bucket(id, 4)"}, Properties: map[string]string{"k": "v"},
	}
	w.want(nil, w.c.CreateTable(w.ctx, orders, definition))
	w.want(catalog.ErrExists, w.c.CreateTable(w.ctx, orders, catalog.Table{}))
	made := w.load(orders)
	w.equal(made, catalog.Table{
		ID: made.ID, Kind: catalog.Managed, Location: made.Location, Metadata: made.Metadata, Format: catalog.Iceberg, Properties: definition.Properties,
		Partitioning: []string{"day(at)", "bucket(4, id)", "city"},
		Columns: []catalog.Column{
			{Name: "id", Type: "bigint", NotNull: true, FieldID: 1}, {Name: "at", Type: "timestamp", Comment: "é", FieldID: 2}, {Name: "city", Type: "string", FieldID: 3},
		},
	})
	for _, refused := range []catalog.Table{
		{Format: "csv"}, {Options: map[string]string{"o": "p"}}, {Columns: w.columns("v variant")}, {Columns: w.columns("n int DEFAULT 1")},
		{Partitioning: []string{"absent"}}, {Columns: w.columns("n int"), Partitioning: []string{"day(n)"}}, {Columns: w.columns("n int"), Partitioning: []string{"bucket(0, n)"}},
	} {
		w.want(catalog.ErrInvalid, w.c.CreateTable(w.ctx, id("refused", "sales"), refused))
	}
	tables, err := w.c.ListTables(w.ctx, sales)
	sameSet(w.T, "ListTables", tables, err, []string{"orders"})

	w.write(made.Location)
	last := id("moved", "sales")
	if w.refusedIfDirectories(w.c.RenameTable(w.ctx, orders, last)) {
		last = orders
	} else {
		w.equal(w.load(last), made)
		w.want(nil, w.c.CreateTable(w.ctx, orders, catalog.Table{}))
		w.want(catalog.ErrExists, w.c.RenameTable(w.ctx, orders, last))
		w.equal([]bool{w.load(orders).Location == made.Location, w.load(orders).ID == made.ID}, []bool{false, false})
	}
	w.want(nil, w.c.DropTable(w.ctx, last))
	w.want(catalog.ErrNoSuchTable, w.c.DropTable(w.ctx, last))
	w.equal(w.holds(made.Location), false)
}

func (w writes) icebergLocations() {
	location := w.outside + "/data"
	err := w.c.CreateTable(w.ctx, orders, catalog.Table{Location: location})
	if w.Directories {
		w.want(catalog.ErrInvalid, err)
		return
	}
	w.want(nil, err)
	for _, overlapping := range []string{location, location + "/below", w.outside, "relative"} {
		w.want(catalog.ErrInvalid, w.c.CreateTable(w.ctx, id("twin", "sales"), catalog.Table{Location: overlapping}))
	}
	table := w.load(orders)
	w.equal([]any{table.Kind, table.Location}, []any{catalog.External, location})
	w.write(location)
	w.want(nil, w.c.DropNamespace(w.ctx, sales, true))
	w.equal(w.holds(location), true)
}
