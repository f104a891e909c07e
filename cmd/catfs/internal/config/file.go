package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/catfs/catfs/internal/limit"
)

// fileEntries returns the file's tables and keys in order, or none if there is no file.
func fileEntries(file string) ([]entry, error) {
	if file == "" {
		return nil, nil
	}
	text, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file %s: %w; check --config or $CATFS_CONFIG", file, withoutPath(err))
	}
	if line, err := limit.TOML(text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", file, line, err)
	}
	doc := document{tables: map[string]map[string]toml.Primitive{}}
	if doc.meta, err = toml.Decode(text, &doc.root); err != nil {
		return nil, syntaxError(file, text, err)
	}
	var entries []entry
	if len(doc.meta.Keys()) > maxKeys {
		return nil, errManyKeys(file, maxKeys)
	}
	for _, key := range doc.meta.Keys() {
		if value, line, ok := doc.lookup(key); ok {
			entries = append(entries, entry{path: key, value: value, origin: configFile, where: fmt.Sprintf("%s:%d", file, line), dir: filepath.Dir(file)})
		}
	}
	return entries, nil
}

// readText returns a file as UTF-8 with LF line ends, however it was saved.
func readText(file string) (string, error) {
	opened, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err != nil {
		return "", err
	} else if len(data) > maxFileSize {
		return "", fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

type document struct {
	meta toml.MetaData
	root map[string]toml.Primitive
	// tables has those that have been decoded, so that each is decoded once and not for each of its keys.
	tables map[string]map[string]toml.Primitive
}

// lookup finds every key but those inside an [[array]], which no setting takes.
func (d *document) lookup(key toml.Key) (value any, line int, ok bool) {
	node, ok := d.root[key[0]]
	for i, part := range key[1:] {
		name := key[:i+1].String()
		table, decoded := d.tables[name]
		if !ok || !decoded && d.meta.PrimitiveDecode(node, &table) != nil {
			return nil, 0, false
		}
		d.tables[name] = table
		node, ok = table[part]
	}
	if !ok {
		return nil, 0, false
	}
	var p probe
	failure, _ := errors.AsType[toml.ParseError](d.meta.PrimitiveDecode(node, &p))
	return p.value, failure.Position.Line, true
}

// probe keeps the value that it is given and then fails, because the decoder
// reveals a key's line only in an error.
type probe struct{ value any }

// UnmarshalTOML implements toml.Unmarshaler.
func (p *probe) UnmarshalTOML(value any) error {
	p.value = value
	return errors.ErrUnsupported
}
