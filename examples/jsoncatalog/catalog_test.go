package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/catalogtest"
)

func TestItKeepsTheContract(t *testing.T) {
	catalogtest.Run(t, catalogtest.BackEnd{AnyNames: true, Open: func(t *testing.T, model *catalogtest.Model) catalog.Catalog {
		namespaces := map[string]map[string]string{}
		for _, name := range model.Namespaces {
			namespaces[name[0]] = map[string]string{}
		}
		for i, table := range model.Tables {
			namespaces[table.ID.Namespace[0]][table.ID.Name] = strconv.Itoa(i)
		}
		file := filepath.Join(t.TempDir(), "catalog.json")
		text, _ := json.Marshal(namespaces)
		if err := os.WriteFile(file, text, 0o644); err != nil {
			t.Fatal(err)
		}
		return jsonCatalog{file}
	}})
}
