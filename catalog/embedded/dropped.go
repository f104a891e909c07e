package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/warehouse/caller"
	"github.com/catfs/catfs/warehouse/ledger"
	"github.com/catfs/catfs/warehouse/trash"
)

// Spark overwrites a table by removing its directory and making it again, so a
// definition waits for the process that dropped it. saveAsTable runs whole stages in between.
const (
	overwriteWindow        = 24 * time.Hour
	unknownOverwriteWindow = time.Minute
)

// droppedTable is a definition that its dropper may yet make again.
type droppedTable struct {
	Table catalog.Table  `json:"table"`
	By    caller.Process `json:"by"`
	UID   uint32         `json:"uid"`
	At    time.Time      `json:"at"`
}

func (d droppedTable) isAwaited() bool {
	if d.By.PID == 0 {
		return time.Since(d.At) < unknownOverwriteWindow
	}
	return time.Since(d.At) < overwriteWindow && d.By.IsRunning()
}

func awaited(records ledger.Records, id catalog.Identifier) (d droppedTable, found bool) {
	if len(id.Namespace) != 1 {
		return d, false
	}
	found, err := records.Get(droppedScope+id.Namespace[0], id.Name, &d)
	return d, found && err == nil && d.isAwaited()
}

func droppedByCaller(ctx context.Context, records ledger.Records, id catalog.Identifier) (catalog.Table, bool) {
	d, found := awaited(records, id)
	who := caller.Of(ctx)
	return d.Table, found && d.By.Is(who.Process()) && d.UID == who.UID
}

// trashedTable is a table's definition in the trash.
type trashedTable struct {
	Table      catalog.Table              `json:"table"`
	Partitions map[string]partitionRecord `json:"partitions,omitempty"`
	// HasDirectory means that the item is the table's directory, and no placeholder.
	HasDirectory bool `json:"has_directory"`
}

// DropTable implements catalog.Writer. The definition, and a managed table's directory, go to the trash.
func (c *Catalog) DropTable(ctx context.Context, id catalog.Identifier) error {
	return c.updateTable(ctx, id, func(ctx context.Context, tx *ledger.Tx, table catalog.Table) error {
		if err := c.discardTable(ctx, tx, id, table, table.Kind != catalog.External); err != nil {
			return err
		}
		who := caller.Of(ctx)
		if table.Kind != catalog.External {
			table.Location = ""
		}
		if d := (droppedTable{table, who.Process(), who.UID, time.Now()}); d.isAwaited() {
			return tx.Put(droppedScope+id.Namespace[0], id.Name, d)
		}
		return nil
	})
}

// clearTable frees a name that no table has. A definition whose directory was removed behind the mount goes to the trash.
func (c *Catalog) clearTable(ctx context.Context, tx *ledger.Tx, id catalog.Identifier) error {
	tx.Delete(droppedScope+id.Namespace[0], id.Name)
	table, found, err := c.record(ctx, id)
	if err != nil || !found {
		return err
	}
	return c.discardTable(ctx, tx, id, table, false)
}

func (c *Catalog) discardTable(ctx context.Context, tx *ledger.Tx, id catalog.Identifier, table catalog.Table, withDirectory bool) error {
	partitions, err := partitionsOf(tx.Records, table)
	if err != nil {
		return err
	}
	for name := range partitions {
		tx.Delete(partitionsScope+table.ID, name)
	}
	deleteRecord(tx, id)
	location := ""
	if withDirectory {
		location, table.Location = table.Location, ""
	}
	item := trash.Item{Kind: trash.Table, Cause: trash.Removed, Namespace: trash.Texts(id.Namespace), Table: trash.Text(id.Name), TableID: table.ID}
	return c.discard(ctx, item, trashedTable{table, partitions, withDirectory}, location)
}

// RestoreTable brings a table back from the trash.
func (c *Catalog) RestoreTable(ctx context.Context, id catalog.Identifier, item trash.Item) error {
	var trashed trashedTable
	if err := json.Unmarshal(item.Definition, &trashed); err != nil {
		return err
	}
	table := trashed.Table
	return c.update(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		if own, _, err := c.record(ctx, id); err == nil && own.ID == table.ID {
			deleteRecord(tx, id) // it was made again, and then removed behind the mount
		}
		location, err := c.claimTable(ctx, tx, id)
		if err == nil && table.Kind == catalog.External {
			err = c.claimLocation(ctx, table.Location, claimant{table: id})
		}
		if err == nil {
			location, err = c.onDisk(ctx, location)
		}
		switch {
		case err != nil:
			return err
		case trashed.HasDirectory:
			err = c.move(ctx, tx, item.Path, location)
		case table.Kind == catalog.External:
			err = trash.Retire(tx, item)
		default:
			err = errors.Join(c.makeDir(ctx, tx, location), trash.Retire(tx, item))
		}
		for name, p := range trashed.Partitions {
			if err == nil && p.isElsewhere() {
				err = c.claimLocation(ctx, p.Location, claimant{id, name})
			}
			err = errors.Join(err, tx.Put(partitionsScope+table.ID, name, p))
		}
		return errors.Join(err, putRecord(tx, id, table))
	})
}

// LoadEvenIfMissing returns a table's definition, also while a job that overwrites it has its directory away.
func (c *Catalog) LoadEvenIfMissing(ctx context.Context, id catalog.Identifier) (catalog.Table, error) {
	location, valid := c.dirOf(id)
	if !valid {
		return catalog.Table{}, errNoTable(id)
	}
	records, err := c.ledger.Records(ctx)
	if err != nil {
		return catalog.Table{}, err
	}
	// A drop moves the definition one way and a create the other, so two looks can both miss it.
	for range 2 {
		table, found, err := c.record(ctx, id)
		if err == nil && !found {
			var d droppedTable
			d, found = awaited(records, id)
			table = d.Table
		}
		if table.Kind != catalog.External {
			table.Location = location
		}
		if found || err != nil {
			return table, err
		}
	}
	return c.LoadTable(ctx, id)
}

// Knows reports whether a table of that id exists, or may be about to again.
func (c *Catalog) Knows(ctx context.Context, tableID string) (bool, error) {
	names, err := c.NamesByID(ctx)
	if _, known := names[tableID]; known || err != nil {
		return known, err
	}
	records, err := c.ledger.Records(ctx)
	known := false
	err = errors.Join(err, eachRecord(records, droppedScope, func(_ catalog.Identifier, d droppedTable) error {
		known = known || d.Table.ID == tableID && d.isAwaited()
		return nil
	}))
	return known, err
}

// Tidy forgets the dropped definitions that nothing waits for. The trash still has them.
func (c *Catalog) Tidy(ctx context.Context) error {
	eachExpired := func(records ledger.Records, visit func(catalog.Identifier)) error {
		return eachRecord(records, droppedScope, func(id catalog.Identifier, d droppedTable) error {
			if !d.isAwaited() {
				visit(id)
			}
			return nil
		})
	}
	records, err := c.ledger.Records(ctx)
	found := false
	if err = errors.Join(err, eachExpired(records, func(catalog.Identifier) { found = true })); err != nil || !found {
		return err
	}
	return c.ledger.Update(ctx, func(_ context.Context, tx *ledger.Tx) error {
		return eachExpired(tx.Records, func(id catalog.Identifier) { tx.Delete(droppedScope+id.Namespace[0], id.Name) })
	})
}
