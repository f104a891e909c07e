package catalogtest

import (
	"testing"

	"github.com/catfs/catfs/catalog"
)

func TestModelConforms(t *testing.T) {
	Run(t, BackEnd{NestedNamespaces: true, AnyNames: true, TrackedPartitions: true, Open: func(_ *testing.T, model *Model) catalog.Catalog {
		tested := &Model{}
		for _, namespace := range model.Namespaces {
			tested.Namespaces = append(tested.Namespaces, append(catalog.Namespace{}, namespace...))
		}
		for _, table := range model.Tables {
			table.Kind, table.Location = catalog.External, "/"+table.ID.String()
			tested.Tables = append(tested.Tables, table)
		}
		return tested
	}})
}
