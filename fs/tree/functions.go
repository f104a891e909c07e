package tree

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/secret"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/locate"
)

const (
	functionSuffix = ".toml"
	functionsName  = "functions"
	functionKeys   = `class, and [[resources]], each with type ("jar", "file" or "archive") and uri`
)

var functionForm = &form[catalog.Function]{
	kind: KindFunction, suffix: functionSuffix, inNamespace: metaDirName + "/" + functionsName, inSession: functionsName,
	encode: functionTOML, decode: parseFunction, mask: MaskFunction, unmask: unmaskFunction,
	modified:  func(f *catalog.Function) *time.Time { return &f.Modified },
	ofSession: func(s *Session) map[string]catalog.Function { return s.functions },
	ofCatalog: func(c catalog.Catalog) catalog.Definitions[catalog.Function] {
		if with, ok := c.(catalog.Functions); ok {
			return with.Functions()
		}
		return nil
	},
}

func functionTOML(f catalog.Function) []byte {
	text := fmt.Appendf(nil, "class = %s\n", quoteTOML(f.Class))
	for _, r := range f.Resources {
		text = fmt.Appendf(text, "\n[[resources]]\ntype = %s\nuri = %s\n", quoteTOML(r.Type), quoteTOML(r.URI))
	}
	return text
}

// MaskFunction returns a function as it may be shown.
func MaskFunction(f catalog.Function) catalog.Function {
	f.Resources = slices.Clone(f.Resources)
	for i, r := range f.Resources {
		f.Resources[i].URI = secret.Value("", r.URI)
	}
	return f
}

func unmaskFunction(edited *catalog.Function, stored catalog.Function) error {
	shown := MaskFunction(stored).Resources
	edited.Resources = slices.Clone(edited.Resources)
	for i, r := range edited.Resources {
		if !strings.Contains(r.URI, secret.Mask) {
			continue
		}
		at := slices.IndexFunc(shown, func(s catalog.Resource) bool { return s.URI == r.URI })
		if at < 0 {
			return catalog.Invalidf("the %s %s has a mask where its secret belongs: leave its uri as it was, or write the secret out", r.Type, r.URI)
		}
		edited.Resources[i].URI, shown[at].URI = stored.Resources[at].URI, "" // two may differ only in their secrets
	}
	return nil
}

func parseFunction(fileName string, text []byte) (catalog.Function, error) {
	var file struct {
		Class     string
		Resources []catalog.Resource
	}
	err := decodeTOML(fileName, text, &file, functionKeys)
	for i, r := range file.Resources {
		file.Resources[i].Type = strings.ToLower(r.Type)
	}
	return catalog.Function{Class: file.Class, Resources: file.Resources}, err
}

// Functions returns those of a namespace or of a session, sorted.
func (t *Tree) Functions(ctx context.Context, in Object) ([]Object, error) {
	return functionForm.in(t, in).list(ctx)
}

// LoadFunction returns a function as it was saved.
func (t *Tree) LoadFunction(ctx context.Context, o Object) (catalog.Function, error) {
	return functionForm.in(t, o.Parent()).load(ctx, o)
}

// SaveFunction creates a function, or may replace it.
func (t *Tree) SaveFunction(ctx context.Context, o Object, f catalog.Function, replace bool) error {
	if o.isInGlobalTemp() {
		return catalog.Invalidf("%s has only views: make a temporary function in a session", globalTempName)
	}
	return functionForm.in(t, o.Parent()).put(ctx, o, f, replace)
}

// UseFunction is LoadFunction, with each resource on this machine checked and given as an absolute
// path. A remote one is left to the engine. If a resource is at fault, the function is returned too.
func (t *Tree) UseFunction(ctx context.Context, o Object) (catalog.Function, error) {
	f, err := t.LoadFunction(ctx, o)
	if err != nil {
		return f, err
	}
	home := t.warehouseOf(o.Catalog)
	if o.IsTemporary() {
		home = t.warehouseOf(catalog.SessionCatalog)
	}
	f.Resources = slices.Clone(f.Resources)
	var faults []string
	for i, r := range f.Resources {
		if f.Resources[i].URI, err = t.resolveResource(ctx, home, r); err != nil {
			faults = append(faults, fmt.Sprintf("the %s %s, which %v", r.Type, f.Resources[i].URI, err))
		}
	}
	if len(faults) > 0 {
		return f, fmt.Errorf("the function %s needs %s: put that right, or change the function's resources", o.Identifier(), strings.Join(faults, ", and "))
	}
	return f, nil
}

var uriScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)

// resolveResource only looks at a file: it opens none. A relative path is from home.
func (t *Tree) resolveResource(ctx context.Context, home string, r catalog.Resource) (string, error) {
	location, alias := r.URI, ""
	if i := strings.LastIndexByte(location, '#'); i >= 0 && r.Type == "archive" { // Spark unpacks it under that name
		location, alias = location[:i], location[i:]
	}
	path, isLocal := locate.Literal(location)
	isLocal = isLocal && !warehouse.IsObject(path)
	isURI, disk := uriScheme.MatchString(location), t.index.Local().Unconfined()
	switch {
	case isURI && !isLocal:
		return r.URI, nil
	case !isLocal:
		path = filepath.Join(home, location)
	}
	resolved, info, err := disk.Resolve(ctx, path)
	if decoded, notEscaped := url.PathUnescape(path); isURI && notEscaped == nil && warehouse.IsMissing(err) {
		path = decoded
		resolved, info, err = disk.Resolve(ctx, path)
	}
	if err == nil {
		err = unix.Access(resolved, unix.R_OK)
	}
	switch {
	case warehouse.IsMissing(err):
		err = errors.New("does not exist")
	case errors.Is(err, warehouse.ErrOutsideRoots):
		err = errors.New("is in this mount, and must be named by its path on disk")
	case err != nil:
		err = fmt.Errorf("cannot be read (%s)", err.Error())
	case !info.IsRegular():
		err = errors.New("is not a file")
	}
	return path + alias, err
}
