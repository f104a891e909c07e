package reshape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/catfs/catfs/catalog"
)

// ErrMisfit means that a file's columns cannot be made a schema's.
var ErrMisfit = errors.New("does not fit the table")

// plan says where each column of the new file comes from.
type plan struct {
	Options
	match Match
	// canonical gives each type one encoding, so that values can be compared as bytes.
	canonical bool

	root    *schema.GroupNode
	columns []*column
	differs bool // the file, read as it is, has other columns
}

// column is one leaf of the new file.
type column struct {
	path string
	leaf *schema.PrimitiveNode
	// from is the leaf that is read, or nil if there is one value for each row.
	from *node
	// absent means that the file lacks the column. Then from only tells the shape of what holds it.
	absent   bool
	constant any
	// levels gives the new definition level for each old one. The last is that of a value, or for an absent column, of its parent.
	levels  []int16
	convert conversion

	maxDef, maxRep int16
	parentRep      int16
}

// forbidden is the level of a null where there may be none.
const forbidden = -1

// place is how far down a column the planning is.
type place struct {
	path     string
	levels   []int16
	def, rep int16
	// holder is the last field on the way that the file has, once it lacks one.
	holder *node
}

// Fits reports whether a file with the layout reads right as it is. It fails if no rewriting could make it.
func (l *Layout) Fits(s *Schema) (bool, error) {
	p := &plan{}
	err := p.make(l, s)
	return !p.differs, err
}

func (p *plan) make(l *Layout, s *Schema) error {
	p.match = s.Match
	if hasIDs := slices.ContainsFunc(l.root.children, func(n *node) bool { return n.id >= 0 }); !hasIDs && s.Match == ByID {
		return fmt.Errorf("it %w: its columns have no field ids, and the table does not map their names", ErrMisfit)
	} else if hasIDs && s.Match == ByIDOrName {
		p.match = ByID
	}
	fields, err := p.fields(s.Fields, l.root, place{levels: []int16{0}})
	if err == nil {
		p.root, err = schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	}
	if err != nil {
		return fmt.Errorf("it %w: %w", ErrMisfit, err)
	}
	return nil
}

func (p *plan) find(f Field, siblings []Field, among []*node) *node {
	names := f.Stored
	if names == nil {
		names = []string{f.Name}
	}
	i := slices.IndexFunc(among, func(n *node) bool {
		return p.match == ByID && n.id == f.ID || p.match != ByID && slices.Contains(names, n.name)
	})
	if i < 0 && p.match == ByName {
		i = slices.IndexFunc(among, func(n *node) bool {
			return strings.EqualFold(n.name, names[0]) && !slices.ContainsFunc(siblings, func(other Field) bool { return other.Name == n.name && other.Name != f.Name })
		})
	}
	if i < 0 {
		return nil
	}
	return among[i]
}

// fields plans a struct's fields. stored is nil if the file lacks the struct.
func (p *plan) fields(fields []Field, stored *node, at place) (nodes schema.FieldList, _ error) {
	var unused []*node
	if stored != nil {
		unused = slices.Clone(stored.children)
	}
	for _, f := range fields {
		below, found := at, p.find(f, fields, unused)
		below.path = strings.TrimPrefix(at.path+"."+catalog.JoinName(f.Name), ".")
		p.differs = p.differs || found == nil || found != unused[0] || found.name != f.Name
		if i := slices.Index(unused, found); i >= 0 {
			unused = slices.Delete(unused, i, i+1)
		}
		if stored != nil && (found == nil || found.Kind == Void && f.Kind != Void) {
			found, below.holder, p.differs = nil, stored, true
		}
		n, err := p.field(f, found, below)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	if p.differs = p.differs || len(unused) > 0; len(unused) > 0 && p.Strict {
		return nil, fmt.Errorf("the table has no column %s", strings.TrimPrefix(at.path+"."+catalog.JoinName(unused[0].name), "."))
	}
	return nodes, nil
}

// enter steps into a field, and returns how it is repeated in the new file.
func (p *plan) enter(f Field, stored *node, at *place, isKey bool) parquet.Repetition {
	required := isKey || f.Required && (p.Strict || stored == nil || stored.required)
	repetition, def := parquet.Repetitions.Required, at.def
	if !required {
		repetition, def = parquet.Repetitions.Optional, def+1
	}
	last := len(at.levels) - 1
	at.levels, at.def = slices.Clone(at.levels), def
	switch {
	case stored == nil:
	case stored.required:
		at.levels[last] = def
		// pyarrow cannot give a nested field of one file the nulls of another.
		p.differs = p.differs || !required && (stored.rep > 0 || strings.Contains(at.path, "."))
	case required:
		at.levels[last] = forbidden
		fallthrough
	default:
		at.levels = append(at.levels, def)
	}
	return repetition
}

func (p *plan) field(f Field, stored *node, at place) (schema.Node, error) {
	return p.named(f.Name, f, stored, at, false)
}

func (p *plan) named(name string, f Field, stored *node, at place, isKey bool) (schema.Node, error) {
	id := int32(-1)
	if p.Strict {
		id = f.ID
	}
	constant, isConstant := p.Constants[f.ID]
	if !isConstant {
		constant = f.Default
	}
	// Below a parent that the file lacks, everything is null.
	if isFirstAbsent := stored == nil && at.def == at.levels[len(at.levels)-1]; !isFirstAbsent {
		constant = nil
	} else if f.Required && constant == nil {
		if p.Strict {
			return nil, fmt.Errorf("it lacks %s, which may not be null", at.path)
		}
		f.Required = false
	}
	repetition := p.enter(f, stored, &at, isKey)
	if !f.isNested() {
		return p.leaf(name, f, stored, at, repetition, id, constant)
	}
	if stored != nil && stored.Kind != f.Kind {
		return nil, fmt.Errorf("%s is %s, not %s", at.path, stored.exactName(), f.name())
	}
	if f.Kind == Struct {
		if len(f.Fields) == 0 {
			return nil, fmt.Errorf("%s is a struct with no fields, which Parquet cannot hold", at.path)
		}
		fields, err := p.fields(f.Fields, stored, at)
		if err != nil {
			return nil, err
		}
		return schema.NewGroupNode(name, repetition, fields, id)
	}
	entry, logical, err := p.entry(f, stored, at)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, repetition, schema.FieldList{entry}, logical, id)
}

// entry plans the repeated group of a list or a map.
func (p *plan) entry(f Field, stored *node, at place) (_ schema.Node, logical schema.LogicalType, _ error) {
	name, parts, logical := "list", []string{"element"}, schema.NewListLogicalType()
	if f.Kind == Map {
		name, parts, logical = "key_value", []string{"key", "value"}, schema.MapLogicalType{}
	}
	if at.def, at.rep = at.def+1, at.rep+1; stored != nil {
		at.levels = append(at.levels, at.def)
	}
	var fields schema.FieldList
	for i, part := range parts {
		below, child := at, (*node)(nil)
		if below.path += "." + part; stored != nil {
			child = stored.children[i]
		}
		n, err := p.named(part, f.Fields[i], child, below, part == "key")
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, n)
	}
	entry, err := schema.NewGroupNode(name, parquet.Repetitions.Repeated, fields, -1)
	return entry, logical, err
}

func (p *plan) leaf(name string, f Field, stored *node, at place, repetition parquet.Repetition, id int32, constant any) (_ schema.Node, err error) {
	c := &column{path: at.path, from: stored, absent: stored == nil, levels: at.levels, maxDef: at.def, maxRep: at.rep}
	physical, length, logical := storageOf(f.Type)
	if stored != nil && stored.Type == f.Type && !p.canonical && f.Kind == Decimal {
		physical, length = stored.leaf.PhysicalType(), stored.leaf.TypeLength()
	}
	if c.leaf, err = schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, id); err != nil {
		return nil, err
	}
	switch {
	case stored != nil:
		p.differs = p.differs || stored.Type != f.Type
		if c.convert, err = p.conversion(stored, f.Type, c.leaf); err != nil {
			return nil, fmt.Errorf("%s %w", at.path, err)
		}
	case constant != nil:
		c.constant, c.levels[len(c.levels)-1] = constant, at.def
		fallthrough
	default:
		if c.parentRep = at.holder.rep; at.holder.def > 0 {
			c.from = at.holder
		}
	}
	p.columns = append(p.columns, c)
	return c.leaf, nil
}

// isUnchanged reports whether the stored chunk is right for the column as it is.
func (c *column) isUnchanged() bool {
	for old, level := range c.levels {
		if int(level) != old {
			return false
		}
	}
	return !c.absent && c.convert == nil
}
