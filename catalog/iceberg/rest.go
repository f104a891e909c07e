package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/icebergrest"
	"github.com/catfs/catfs/internal/remote"
)

// rest is a registry in a REST catalog. Its lists decide which names exist, since
// servers answer a name that they do not allow with any error, and some ignore case.
type rest struct {
	Options
	// census is that of the ledger's last change, and is used only under the ledger.
	census *census
}

func (r *rest) close() { r.REST.Close() }

// The keys of answers start with one of these, and go on with a name.
const (
	childrenKey  = "namespaces in "
	namespaceKey = "namespace "
)

func namesKey(of icebergrest.Kind, namespace catalog.Namespace) string {
	return string(of) + "s in " + namespace.String()
}

func objectKey(of icebergrest.Kind, id catalog.Identifier) string {
	return string(of) + " " + id.String()
}

// child is a namespace in another. One that is implied is listed only as a level of some deeper one.
type child struct {
	name      string
	isImplied bool
}

// children returns a polled answer, which is sorted and shared.
func (r *rest) children(ctx context.Context, parent catalog.Namespace) ([]child, error) {
	parent = slices.Clone(parent)
	return remote.Get(ctx, r.REST.Server, childrenKey+parent.String(), func(ctx context.Context) (found []child, _ error) {
		names, err := r.REST.ListNamespaces(ctx, parent)
		switch {
		case errors.Is(err, icebergrest.ErrMissing) && len(parent) > 0:
			return nil, errNoNamespace(parent)
		case errors.Is(err, errors.ErrUnsupported) && len(parent) > 0: // its namespaces do not nest
			return nil, nil
		}
		isImplied := map[string]bool{}
		for _, name := range names {
			if len(name) > len(parent) && slices.Equal(name[:len(parent)], parent) {
				level := name[len(parent)]
				was, seen := isImplied[level]
				isImplied[level] = len(name) > len(parent)+1 && (was || !seen)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(isImplied)) {
			found = append(found, child{name, isImplied[name]})
		}
		return found, err
	})
}

// requireNamespace lets one pass whose parent may not be listed, as it may yet be entered by its name.
func (r *rest) requireNamespace(ctx context.Context, name catalog.Namespace) (found child, _ error) {
	if len(name) == 0 {
		return found, errNoNamespace(name)
	}
	for depth, level := range name {
		all, err := r.children(ctx, name[:depth])
		i, isListed := slices.BinarySearchFunc(all, level, func(c child, name string) int { return strings.Compare(c.name, name) })
		switch {
		case errors.Is(err, fs.ErrPermission):
			found = child{name: level}
		case catalog.IsNotFound(err), err == nil && !isListed:
			return found, errNoNamespace(name)
		case err != nil:
			return found, err
		default:
			found = all[i]
		}
	}
	return found, nil
}

// ListNamespaces shows none in a namespace that this user may not look into, or that would hide the whole catalog.
func (r *rest) ListNamespaces(ctx context.Context, parent catalog.Namespace) (names []catalog.Namespace, _ error) {
	if len(parent) > 0 {
		if _, err := r.requireNamespace(ctx, parent); err != nil {
			return nil, err
		}
	}
	all, err := r.children(ctx, parent)
	if len(parent) > 0 && errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	for _, c := range all {
		names = append(names, append(slices.Clone(parent), c.name))
	}
	if _, isKept := remote.Kept[[]child](ctx, r.REST.Server, childrenKey+parent.String()); isKept {
		r.lookInto(ctx, names)
	}
	return names, err
}

// lookInto asks for the children of several namespaces at once, as whoever lists a catalog goes on to do so for each in turn.
func (r *rest) lookInto(ctx context.Context, names []catalog.Namespace) {
	group, ctx := contain.WithContext(ctx)
	group.SetLimit(icebergrest.Parallel)
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if _, err := r.children(ctx, names[i]); errors.Is(err, remote.ErrUnavailable) {
				return err
			}
			return nil
		})
	}
	_ = group.Wait() // the error is that namespace's answer
}

// LoadNamespace gives no location, as a table here may be anywhere.
func (r *rest) LoadNamespace(ctx context.Context, name catalog.Namespace) (catalog.NamespaceInfo, error) {
	found, err := r.requireNamespace(ctx, name)
	if err != nil || found.isImplied {
		return catalog.NamespaceInfo{}, err
	}
	name = slices.Clone(name)
	properties, err := remote.Get(ctx, r.REST.Server, namespaceKey+name.String(), func(ctx context.Context) (map[string]string, error) {
		properties, err := r.REST.LoadNamespace(ctx, name)
		return properties, orMissing(err, errNoNamespace(name))
	})
	return catalog.NamespaceInfo{Properties: maps.Clone(properties)}, err
}

// orMissing names what the server says that it lacks.
func orMissing(err, missing error) error {
	if errors.Is(err, icebergrest.ErrMissing) {
		return missing
	}
	return err
}

// orConflict does the same for a conflict.
func orConflict(err, conflict error) error {
	if errors.Is(err, icebergrest.ErrConflict) {
		return conflict
	}
	return err
}

// names returns a polled answer, which is sorted and shared.
func (r *rest) names(ctx context.Context, namespace catalog.Namespace, of icebergrest.Kind) ([]string, error) {
	found, err := r.requireNamespace(ctx, namespace)
	if err != nil || found.isImplied {
		return nil, err
	}
	namespace = slices.Clone(namespace)
	return remote.Get(ctx, r.REST.Server, namesKey(of, namespace), func(ctx context.Context) ([]string, error) {
		if of == icebergrest.View {
			if has, err := r.REST.HasViews(ctx); !has {
				return nil, err
			}
		}
		names, err := r.REST.List(ctx, of, namespace)
		// That is granted apart, and some servers name calls that their store lacks. Neither must hide the tables.
		if of == icebergrest.View && (errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)) {
			return nil, nil
		}
		return names, orMissing(err, errNoNamespace(namespace))
	})
}

func (r *rest) ListTables(ctx context.Context, namespace catalog.Namespace) ([]string, error) {
	names, err := r.names(ctx, namespace, icebergrest.Table)
	return slices.Clone(names), err
}

func (r *rest) has(ctx context.Context, of icebergrest.Kind, id catalog.Identifier) (bool, error) {
	names, err := r.names(ctx, id.Namespace, of)
	_, isListed := slices.BinarySearch(names, id.Name)
	return isListed, err
}

// lists asks for the table itself if this user may not list the others.
func (r *rest) lists(ctx context.Context, id catalog.Identifier) (bool, error) {
	isListed, err := r.has(ctx, icebergrest.Table, id)
	if errors.Is(err, fs.ErrPermission) {
		_, _, err = r.find(ctx, id)
		isListed = err == nil
	}
	return isListed, err
}
