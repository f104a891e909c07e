package tree

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/limit/limittest"
	"github.com/catfs/catfs/internal/secret"
)

// FuzzMountPath checks that an object has one path, which leads back to it and stays in the mount, whatever its names are.
func FuzzMountPath(f *testing.F) {
	for _, seed := range []string{
		"lake/prod.a%2Eb/x%2Fy%401%25@2026-01-01T00:00/dt=1/f", "c/n/v.sql", "c/n/.meta/functions/f.toml", ".meta/sessions/s/views/v.sql", "c/n/t@", "c/%2E%2E/t@v1.sql",
	} {
		f.Add(seed, "..")
	}
	f.Fuzz(func(t *testing.T, written, name string) {
		clean := path.Clean("/" + written)[1:]
		if o, err := ParsePath(clean); err == nil {
			isShelf := o.Kind() == KindSession && path.Dir(clean) == o.Path()
			if o.Path() != clean && !isShelf {
				t.Errorf("%q is read as %+v, whose path is %q", clean, o, o.Path())
			}
			if !strings.HasPrefix(clean, o.Parent().Path()) {
				t.Errorf("%q has the parent %q", clean, o.Parent().Path())
			}
		}
		if written == "" || name == "" {
			return
		}
		namespace := Object{Catalog: name, Namespace: catalog.Namespace{written, name}}
		for _, kind := range []Kind{KindTable, KindView, KindFunction} {
			o := namespace.With(kind, written)
			if got, err := ParsePath(o.Path()); err != nil || !reflect.DeepEqual(got, o) || strings.ContainsRune(o.Path(), 0) {
				t.Errorf("%q is read as %+v, %v", o.Path(), got, err)
			}
			if parts, err := catalog.SplitName(o.Identifier()); err != nil || !slices.Equal(parts, []string{name, written, name, written}) {
				t.Errorf("%s is read as %q, %v", o.Identifier(), parts, err)
			}
		}
		table := namespace.With(KindTable, name)
		if below, err := table.Below(written); err == nil && !strings.HasPrefix(below.Path(), table.Path()+"/") {
			t.Errorf("%q is not in the table", below.Path())
		}
	})
}

// FuzzDefinitions checks that any text is taken or refused as invalid, and that what a definition's file shows is what saving it stores.
func FuzzDefinitions(f *testing.F) {
	f.Add("class = \"a.B\"\n[[resources]]\ntype = \"JAR\"\nuri = 'x'", "a.b")
	f.Add("columns = [{ name = \"id\", type = \"int\" }]\n[properties]\na.b = 1\n", "\"\"\"\\\n\x7f")
	f.Fuzz(func(t *testing.T, text, name string) {
		if function, err := parseFunction("f.toml", []byte(text)); err == nil {
			if again, err := parseFunction("f.toml", functionTOML(function)); err != nil || again.Class != function.Class || !slices.Equal(again.Resources, function.Resources) {
				t.Errorf("%+v comes back as %+v, %v", function, again, err)
			}
		}
		if err := decodeTOML(tableDefinition, []byte(text), new(tableFile), tableKeys, "properties"); err != nil && !errors.Is(err, catalog.ErrInvalid) {
			t.Error(err)
		}
		if !utf8.ValidString(text) || !utf8.ValidString(name) {
			return
		}
		var out bytes.Buffer
		var file tableFile
		columns := []catalog.Column{{Name: name, Type: text, Comment: text, Default: name, NotNull: true}}
		writeColumns(&out, "columns", columns)
		writeTexts(&out, "properties", map[string]string{name: text})
		err := decodeTOML(tableDefinition, out.Bytes(), &file, tableKeys, "properties")
		properties, _ := flatten("properties", file.Properties)
		if err != nil || !slices.Equal(columnsOf(file.Columns), columns) || !maps.Equal(properties, map[string]string{name: secret.Value(name, text)}) {
			t.Errorf("%s is read as %+v, %v", &out, file, err)
		}
	})
}

func TestADefinitionThatNestsWithoutEnd(t *testing.T) {
	text := []byte("\nclass = " + strings.Repeat("[", maxDefinition-20))
	limittest.Refused(t, 16*limittest.MiB, func() error { _, err := parseFunction("f.toml", text); return err }, "f.toml:2: ", "nested over 32 deep: flatten them")
}
