package catalog

import (
	"maps"
	"slices"
	"strings"
)

// TableChange is one step of ALTER TABLE.
type TableChange interface{ apply(*Table) error }

// Apply returns the definition after some changes, checked and with its types in their usual spelling.
func (t Table) Apply(changes ...TableChange) (Table, error) {
	t = t.Clone()
	for _, change := range changes {
		if err := change.apply(&t); err != nil {
			return Table{}, err
		}
	}
	err := t.normalize()
	return t, err
}

type tableChange func(*Table) error

func (c tableChange) apply(t *Table) error { return c(t) }

// PropertyChange sets or removes a property of a table or a namespace.
type PropertyChange struct {
	Key, Value string
	Remove     bool
}

// SetProperty sets a property.
func SetProperty(key, value string) PropertyChange { return PropertyChange{Key: key, Value: value} }

// RemoveProperty removes a property, if it is set.
func RemoveProperty(key string) PropertyChange { return PropertyChange{Key: key, Remove: true} }

func (c PropertyChange) apply(t *Table) (err error) {
	t.Properties, err = ApplyProperties(t.Properties, c)
	return err
}

// ApplyProperties returns a copy of properties after some changes, checked.
func ApplyProperties(properties map[string]string, changes ...PropertyChange) (map[string]string, error) {
	changed := map[string]string{}
	maps.Copy(changed, properties)
	for _, c := range changes {
		if changed[c.Key] = c.Value; c.Remove {
			delete(changed, c.Key)
		}
	}
	return changed, checkTexts("property", changed)
}

// Redefine is any other change: edit gets a copy of the definition as it is then. It cannot change the id or the kind.
func Redefine(edit func(*Table) error) TableChange {
	return tableChange(func(t *Table) error {
		id, kind := t.ID, t.Kind
		err := edit(t)
		t.ID, t.Kind = id, kind
		return err
	})
}

// ColumnPath names a column, or a field in one. An array is entered by "element", and a map by "key" or "value".
type ColumnPath []string

// String returns the path as SQL.
func (p ColumnPath) String() string { return JoinName(p...) }

// Position is a place among columns or fields. The zero value is the end.
type Position struct {
	First bool
	After string
}

// AddColumn adds a column, or a field to the struct at parent.
func AddColumn(parent ColumnPath, column Column, at Position) TableChange {
	return tableChange(func(t *Table) error {
		return editFields(&t.Columns, parent, func(fields *[]Column) error { return insertColumn(fields, column, at) })
	})
}

// ColumnRename is a change that a catalog can tell from the rest, since a renamed column keeps its values.
type ColumnRename struct {
	Path ColumnPath
	Name string
}

// RenameColumn gives a column or a field another name.
func RenameColumn(path ColumnPath, name string) TableChange { return ColumnRename{path, name} }

func (r ColumnRename) apply(t *Table) error {
	for _, names := range [][]string{t.Buckets.Columns, t.Buckets.SortedBy} {
		for i := range names {
			if len(r.Path) == 1 && strings.EqualFold(names[i], r.Path[0]) {
				names[i] = r.Name
			}
		}
	}
	return editColumn(r.Path, func(c *Column) { c.Name = r.Name }).apply(t)
}

// DeleteColumn removes a column or a field.
func DeleteColumn(path ColumnPath) TableChange {
	return editAmong(path, func(fields *[]Column, i int) error {
		if len(*fields) == 1 {
			return Invalidf("%s is the last one left: add another first, or drop what holds it", path)
		}
		*fields = slices.Delete(*fields, i, i+1)
		return nil
	})
}

// MoveColumn moves a column or a field among its siblings.
func MoveColumn(path ColumnPath, to Position) TableChange {
	return editAmong(path, func(fields *[]Column, i int) error {
		column := (*fields)[i]
		*fields = slices.Delete(*fields, i, i+1)
		return insertColumn(fields, column, to)
	})
}

// SetColumnType changes a type.
func SetColumnType(path ColumnPath, sqlType string) TableChange {
	return editColumn(path, func(c *Column) { c.Type = sqlType })
}

// SetColumnNullable says whether a column or a field may be null.
func SetColumnNullable(path ColumnPath, nullable bool) TableChange {
	return editColumn(path, func(c *Column) { c.NotNull = !nullable })
}

// SetColumnComment sets a comment, or removes it if it is empty.
func SetColumnComment(path ColumnPath, comment string) TableChange {
	return editColumn(path, func(c *Column) { c.Comment = comment })
}

// SetColumnDefault sets a column's default to a SQL literal, or removes it if that is empty.
func SetColumnDefault(path ColumnPath, literal string) TableChange {
	return editColumn(path, func(c *Column) { c.Default = literal })
}

func editColumn(path ColumnPath, edit func(*Column)) TableChange {
	return editAmong(path, func(fields *[]Column, i int) error {
		edit(&(*fields)[i])
		return nil
	})
}

// editAmong gives edit the siblings of what path names, and its place among them.
func editAmong(path ColumnPath, edit func(fields *[]Column, i int) error) TableChange {
	return tableChange(func(t *Table) error {
		if len(path) == 0 {
			return Invalidf("no column is named: name one")
		}
		columns, last := &t.Columns, len(path)-1
		if indexOfColumn(t.PartitionColumns, path[0]) >= 0 {
			columns = &t.PartitionColumns
		}
		return editFields(columns, path[:last], func(fields *[]Column) error {
			i, err := findColumn(*fields, path[last])
			if err != nil {
				return err
			}
			return edit(fields, i)
		})
	})
}

// editFields gives edit the fields of the type at path.
func editFields(columns *[]Column, path ColumnPath, edit func(*[]Column) error) error {
	if len(path) == 0 {
		return edit(columns)
	}
	i, err := findColumn(*columns, path[0])
	if err != nil {
		return err
	}
	column := &(*columns)[i]
	parsed, err := parseType(column.Type)
	if err == nil && !parsed.isNested() {
		err = Invalidf("%s is %s, which has no fields: name a struct", JoinName(column.Name), column.Type)
	}
	if err == nil {
		err = editFields(&parsed.fields, path[1:], edit)
	}
	if err == nil {
		column.Type, err = parsed.format()
	}
	return err
}

func insertColumn(fields *[]Column, column Column, at Position) error {
	i := len(*fields)
	if at.First {
		i = 0
	} else if at.After != "" {
		before, err := findColumn(*fields, at.After)
		if err != nil {
			return err
		}
		i = before + 1
	}
	*fields = slices.Insert(*fields, i, column)
	return nil
}

func indexOfColumn(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

func findColumn(columns []Column, name string) (int, error) {
	if i := indexOfColumn(columns, name); i >= 0 {
		return i, nil
	}
	if len(columns) == 0 {
		return 0, Invalidf("there is no column %s, as none is declared: declare the columns first", JoinName(name))
	}
	return 0, Invalidf("there is no column %s: choose one of %s", JoinName(name), ColumnNames(columns))
}

// ColumnNames lists the columns' names, for a message.
func ColumnNames(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = JoinName(c.Name)
	}
	return strings.Join(names, ", ")
}
