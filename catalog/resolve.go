package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Current is where a name with no catalog, or no namespace, is looked for.
type Current struct {
	Catalog   string    `json:"catalog"`
	Namespace Namespace `json:"namespace"`
}

// String returns it as SQL.
func (c Current) String() string { return JoinName(append([]string{c.Catalog}, c.Namespace...)...) }

// Initial returns what is current until something else is chosen.
func (m *Manager) Initial() Current {
	return Current{m.set.Load().defaultName, Namespace{DefaultNamespace}}
}

// Qualify puts the current catalog before a name, unless its first part names one.
func (m *Manager) Qualify(current Current, parts []string) []string {
	if name, rest := m.cutCatalog(parts); len(rest) < len(parts) {
		return append([]string{name}, rest...)
	}
	return append([]string{current.Catalog}, parts...)
}

// ResolveTable finds the table that a SQL name means, in Spark's order: a first
// part that names a catalog is that catalog, with no fallback, and a bare name
// is in the default namespace. As in SQL, case matters only to break a tie.
func (m *Manager) ResolveTable(ctx context.Context, parts []string) (catalogName string, _ Identifier, _ error) {
	catalogName, parts = m.cutQualifier(parts)
	levels, name := parts[:len(parts)-1], parts[len(parts)-1]
	if len(levels) == 0 {
		levels = []string{DefaultNamespace}
	}
	c, namespace, err := m.resolveNamespace(ctx, catalogName, levels)
	if err != nil {
		return "", Identifier{}, err
	}
	id := Identifier{namespace, name}
	if _, err = c.LoadTable(ctx, id); !errors.Is(err, ErrNoSuchTable) {
		return catalogName, id, err
	}
	names, listErr := c.ListTables(ctx, namespace)
	if listErr != nil {
		return "", Identifier{}, listErr
	}
	id.Name, err = matchFolded(names, name, err)
	return catalogName, id, err
}

// ResolveNamespace finds the namespace that a SQL name means. A catalog's name alone gives an empty one.
func (m *Manager) ResolveNamespace(ctx context.Context, parts []string) (catalogName string, _ Namespace, _ error) {
	catalogName, levels := m.cutCatalog(parts)
	if len(levels) == 0 {
		return catalogName, nil, nil
	}
	_, namespace, err := m.resolveNamespace(ctx, catalogName, levels)
	return catalogName, namespace, err
}

// cutQualifier takes the catalog off a name of several parts, if its first names one. Otherwise it gives the default.
func (m *Manager) cutQualifier(parts []string) (catalogName string, rest []string) {
	if len(parts) == 1 {
		return m.set.Load().defaultName, parts
	}
	return m.cutCatalog(parts)
}

func (m *Manager) cutCatalog(parts []string) (catalogName string, rest []string) {
	if name, err := matchFolded(m.Names(), parts[0], ErrNoSuchCatalog); err == nil {
		return name, parts[1:]
	}
	return m.set.Load().defaultName, parts
}

func (m *Manager) resolveNamespace(ctx context.Context, catalogName string, levels Namespace) (Catalog, Namespace, error) {
	c, err := m.Catalog(ctx, catalogName)
	if err != nil {
		return nil, nil, err
	}
	_, missing := c.LoadNamespace(ctx, levels)
	if !errors.Is(missing, ErrNoSuchNamespace) {
		return c, levels, missing
	}
	var namespace Namespace
	for _, level := range levels {
		children, err := c.ListNamespaces(ctx, namespace)
		if err != nil {
			return nil, nil, err
		}
		names := make([]string, len(children))
		for i, child := range children {
			names[i] = child[len(child)-1]
		}
		if level, err = matchFolded(names, level, missing); err != nil {
			return nil, nil, err
		}
		namespace = append(namespace, level)
	}
	return c, namespace, nil
}

// matchFolded returns the one name that is wanted but for case, or missing.
func matchFolded(names []string, wanted string, missing error) (string, error) {
	if slices.Contains(names, wanted) {
		return wanted, nil
	}
	switch names = slices.DeleteFunc(names, func(name string) bool { return !strings.EqualFold(name, wanted) }); len(names) {
	case 0:
		return "", missing
	case 1:
		return names[0], nil
	}
	slices.Sort(names)
	return "", fmt.Errorf("%s could be %s: write it in the exact case", wanted, strings.Join(names, " or "))
}
