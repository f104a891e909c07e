package tree

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
)

func TestTemporaryMemoryIsBounded(t *testing.T) {
	catalogs, err := catalog.NewManager(map[string]catalog.Loader{"c": func(_ context.Context) (catalog.Catalog, error) { return nil, nil }}, "c")
	tree, large := &Tree{catalogs: catalogs}, strings.Repeat("x", maxDefinition)
	if err = errors.Join(err, tree.NewSession("a")); err != nil {
		t.Fatal(err)
	}
	save := func(in Object, name string) error {
		return tree.SaveView(t.Context(), tree.NoSession(), in.With(KindView, name), large, false)
	}
	saved := 0
	for ; err == nil; saved++ {
		err = save(Object{Session: "a"}, strings.Repeat("v", saved+1))
	}
	a, _ := tree.Session("a")
	if !errors.Is(err, unix.ENOSPC) || len(a.views) != saved-1 || len(a.views) != maxTemporary/maxDefinition-1 {
		t.Fatalf("with %d views: %v", len(a.views), err)
	}
	for _, err := range []error{tree.CloneSession(a, "b"), save(GlobalTemp, "g")} {
		if !errors.Is(err, unix.ENOSPC) {
			t.Errorf("got %v; want no space", err)
		}
	}
	if err := errors.Join(tree.dropSession("a", true), save(GlobalTemp, "g")); err != nil {
		t.Errorf("dropping the session freed nothing: %v", err)
	}
}

func TestOnlyEditorsNamesAreScratch(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "4913 5036 .v.sql.swp .v.sql.Ab3xYz v.sql~ v.sqz~ f.toml~ #v.sql# sedA1b2C3 v.sql.tmp v.sql.tmp.41.17 v.sql.bak v.sql___jb_tmp___ tmp.Ab3xYzAb3x",
		false: "v.sql f.toml 0 4914 04913 000000_0 part-0.parquet .part-0.parquet.Ab3xYz dump.sql.gz dump.sql.tmp.csv tmp.parquet .DS_Store _SUCCESS .db.sqlite",
	} {
		for name := range strings.FieldsSeq(names) {
			if isEditorsName(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func TestZones(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/Paris", "America/Port-au-Prince", "Etc/GMT+5", "+05:30", "-18:00"} {
		if zone, err := parseZone(name); err != nil || zone.String() != name {
			t.Errorf("%s: %v, %v", name, zone, err)
		}
	}
	if zone, _ := parseZone("-00:30"); time.Unix(0, 0).In(zone).Format(time.TimeOnly) != "23:30:00" {
		t.Errorf("-00:30 is %v", time.Unix(0, 0).In(zone))
	}
	for _, name := range []string{"", "Local", "localtime", "Mars/Olympus", "../UTC", "+19:00", "+5", "Europe", "UTC'; --"} {
		if _, err := parseZone(name); !errors.Is(err, catalog.ErrInvalid) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
