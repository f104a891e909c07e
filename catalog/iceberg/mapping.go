package iceberg

import (
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/catfs/catfs/catalog"
)

// extendMapping adds new names to a name mapping, by which files with no field ids are read. The old ones stay, for the old files.
func extendMapping(mapped, wanted []iceberg.MappedField) ([]iceberg.MappedField, error) {
	mapped = slices.Clone(mapped)
	for _, w := range wanted {
		name := w.Names[0]
		byID := slices.IndexFunc(mapped, func(m iceberg.MappedField) bool { return m.FieldID != nil && *m.FieldID == *w.FieldID })
		switch byName := slices.IndexFunc(mapped, func(m iceberg.MappedField) bool { return slices.Contains(m.Names, name) }); {
		case byName >= 0 && byName != byID:
			return nil, catalog.Invalidf("files that were added with no field ids know another column as %s: choose another name, or rewrite them and remove the property %s",
				catalog.JoinName(name), table.DefaultNameMappingKey)
		case byID < 0:
			mapped = append(mapped, w)
			continue
		case byName < 0:
			mapped[byID].Names = append(slices.Clone(mapped[byID].Names), name)
		}
		var err error
		if mapped[byID].Fields, err = extendMapping(mapped[byID].Fields, w.Fields); err != nil {
			return nil, err
		}
	}
	return mapped, nil
}
