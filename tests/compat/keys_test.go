package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/catfs/catfs/tests/compat/pinned"
)

// ownJSON holds the packages whose JSON is catfs's own: what it prints, and what it stores in .catfs. The others read other projects' formats.
var ownJSON = []string{
	"cmd/catfs/internal/answer", "cmd/catfs/internal/control", "cmd/catfs/internal/version", "fs/tree",
	"catalog", "catalog/embedded", "catalog/hive", "catalog/iceberg", "warehouse/caller", "warehouse/ledger", "warehouse/trash",
}

// TestPinnedJSONKeys has the keys that appear only now and then. TestPinnedOutput has the place and the type of the usual ones.
func TestPinnedJSONKeys(t *testing.T) {
	var lines []string
	files := sources(t)
	for _, dir := range ownJSON {
		for _, path := range files[dir] {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if field, is := node.(*ast.Field); is && field.Tag != nil {
					tag, _ := strconv.Unquote(field.Tag.Value)
					if key, _, _ := strings.Cut(reflect.StructTag(tag).Get("json"), ","); key != "" && key != "-" {
						lines = append(lines, dir+": "+key)
					}
				}
			}
		}
	}
	pinned.Check(t, "json-keys", lines)
}
