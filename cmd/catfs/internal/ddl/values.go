package ddl

import (
	"fmt"
	"strings"

	"github.com/catfs/catfs/catalog"
)

func set[T any](parse func(string) (T, error), apply func(*catalog.Table, T)) func(string) (catalog.TableChange, error) {
	return func(value string) (catalog.TableChange, error) {
		parsed, err := parse(value)
		return catalog.Redefine(func(t *catalog.Table) error {
			apply(t, parsed)
			return nil
		}), err
	}
}

func onPath[T any](parse func(string) (T, error), change func(catalog.ColumnPath, T) catalog.TableChange) func(string) (catalog.TableChange, error) {
	return func(value string) (catalog.TableChange, error) {
		name, rest, found := cutOutsideQuotes(value, '=')
		if !found {
			return nil, fmt.Errorf("%q has no =: write the column's name, =, and the new value", value)
		}
		path, err := catalog.SplitName(name)
		if err != nil {
			return nil, err
		}
		parsed, err := parse(rest)
		return change(path, parsed), err
	}
}

func cutOutsideQuotes(text string, separator rune) (before, after string, found bool) {
	quoted := false
	for i, r := range text {
		if quoted = quoted != (r == '`'); r == separator && !quoted {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func text(value string) (string, error) { return value, nil }

func pair(value string) (key, rest string, _ error) {
	key, rest, found := strings.Cut(value, "=")
	if !found || key == "" {
		return "", "", fmt.Errorf("%q is not KEY=VALUE: write both", value)
	}
	return key, rest, nil
}

func columns(value string) ([]catalog.Column, error) {
	if strings.TrimSpace(value) == "" {
		return nil, nil
	}
	return catalog.ParseColumns(value)
}

func names(value string) (found []string, _ error) {
	for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
		found = append(found, strings.TrimSpace(name))
	}
	return found, nil
}

// transforms splits at the commas that are outside parentheses and backquotes.
func transforms(value string) (found []string, _ error) {
	depth, quoted := 0, false
	for _, part := range strings.FieldsFunc(value, func(r rune) bool {
		if quoted = quoted != (r == '`'); !quoted {
			depth += map[rune]int{'(': 1, ')': -1}[r]
		}
		return r == ',' && depth == 0 && !quoted
	}) {
		if part = strings.TrimSpace(part); part != "" {
			found = append(found, part)
		}
	}
	return found, nil
}

func position(value string) (catalog.Position, error) {
	word, name, _ := strings.Cut(value, " ")
	switch word = strings.ToLower(word); {
	case word == "after" && name != "":
		return catalog.Position{After: strings.Trim(name, " `")}, nil
	case name == "" && (word == "first" || word == "last"):
		return catalog.Position{First: word == "first"}, nil
	}
	return catalog.Position{}, fmt.Errorf("%q is not a place: write first, last, or after NAME", value)
}

func addColumn(value string) (catalog.TableChange, error) {
	name, declaration, _ := cutOutsideQuotes(strings.TrimSpace(value), ' ')
	path, err := catalog.SplitName(name)
	if err != nil {
		return nil, err
	}
	last := len(path) - 1
	parsed, err := catalog.ParseColumns(catalog.QuoteName(path[last]) + " " + declaration)
	if err == nil && len(parsed) != 1 {
		err = fmt.Errorf("%q is several columns: give the flag once for each", value)
	}
	if err != nil {
		return nil, err
	}
	return catalog.AddColumn(path[:last], parsed[0], catalog.Position{}), nil
}

func changeOption(change catalog.PropertyChange) catalog.TableChange {
	return catalog.Redefine(func(t *catalog.Table) (err error) {
		t.Options, err = catalog.ApplyProperties(t.Options, change)
		return err
	})
}
