// Package compat pins what can be read off the source: the exported Go API, and the keys of all JSON.
package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/catfs/catfs/tests/compat/pinned"
)

const module = "github.com/catfs/catfs/"

// sources returns the Go files of each of the product's packages. As it reads the directories itself, go test's cache sees them change.
func sources(t *testing.T) map[string][]string {
	top, files := pinned.Top(t), map[string][]string{}
	err := filepath.WalkDir(top, func(path string, entry os.DirEntry, err error) error {
		below := strings.TrimPrefix(path, top+"/")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (below == "tests" || below[0] == '.' || entry.Name() == "testdata"):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			files[filepath.Dir(below)] = append(files[filepath.Dir(below)], path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestPinnedGoAPI(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-export", "-json=ImportPath,Export")
	for dir := range sources(t) {
		if names := strings.Split(dir, "/"); !slices.Contains(names, "internal") && names[0] != "cmd" && names[0] != "examples" {
			list.Args = append(list.Args, module+dir)
		}
	}
	list.Stderr, list.Env = os.Stderr, append(os.Environ(), "CGO_ENABLED=0")
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var listed struct{ ImportPath, Export string }
		if err := packages.Decode(&listed); err != nil {
			t.Fatal(err)
		}
		compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(listed.Export) })
		pkg, err := compiled.Import(listed.ImportPath)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range (api{pkg}).lines() {
			lines = append(lines, strings.TrimPrefix(pkg.Path(), module)+": "+line)
		}
	}
	pinned.Check(t, "api", lines)
}

// api describes a package, with a line for each thing that its users can name.
type api struct{ pkg *types.Package }

func (a api) lines() (lines []string) {
	for _, name := range a.pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := a.pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("const %s %s = %s", name, a.text(object.Type()), object.Val().ExactString()))
		case *types.TypeName:
			lines = append(lines, a.typeLines(name, types.Unalias(object.Type()))...)
		default:
			lines = append(lines, name+" "+a.text(object.Type()))
		}
	}
	return lines
}

func (a api) typeLines(name string, t types.Type) (lines []string) {
	shape := a.text(t.Underlying())
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		shape = "struct"
		for field := range underlying.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+a.text(field.Type()))
			}
		}
	case *types.Interface: // all in one line, as a new method breaks those who implement it
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name())
		}
		shape = "interface { " + strings.Join(methods, ", ") + " }"
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+a.text(method.Type()))
		}
	}
	return append(lines, "type "+name+" "+shape)
}

// text leaves out the names of a function's parameters, which no caller depends on.
func (a api) text(t types.Type) string {
	signature, isFunction := t.(*types.Signature)
	if !isFunction {
		return types.TypeString(t, func(other *types.Package) string {
			if other == a.pkg {
				return ""
			}
			return other.Name()
		})
	}
	text := "func(" + a.tuple(signature.Params())
	if signature.Variadic() {
		text += "..."
	}
	if text += ")"; signature.Results().Len() > 0 {
		text += " (" + a.tuple(signature.Results()) + ")"
	}
	return text
}

func (a api) tuple(variables *types.Tuple) string {
	var texts []string
	for variable := range variables.Variables() {
		texts = append(texts, a.text(variable.Type()))
	}
	return strings.Join(texts, ", ")
}
