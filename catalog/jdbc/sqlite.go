package jdbc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/export"
	"github.com/catfs/catfs/internal/predicate"
	"github.com/catfs/catfs/warehouse"
)

type sqlite struct{ path string }

// schemas reads the file, so that one that is no database fails here.
func (sqlite) schemas(s *session) (map[string]string, error) {
	return s.comments("SELECT 'main', '' FROM (SELECT count(*) FROM sqlite_schema)")
}

// sqliteTables leaves out the empty name, which no directory can have.
const sqliteTables = ` FROM pragma_table_list t WHERE schema = 'main' AND type <> 'shadow' AND name <> '' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`

// sqliteMayBeShadow goes by the name, since SQLite knows a shadow table only if it has the virtual table's module, and it lacks FTS4.
const sqliteMayBeShadow = `EXISTS (SELECT 1 FROM pragma_table_list v WHERE v.type = 'virtual' AND instr(lower(t.name), lower(v.name) || '_') = 1)`

func (sqlite) tables(s *session, _ string) ([]string, error) {
	return s.names("SELECT name" + sqliteTables)
}

func (d sqlite) describe(s *session, id catalog.Identifier) (*relation, error) {
	r := &relation{}
	r.Mark, r.Bytes = d.mark(s)
	found, err := s.query("SELECT type, (SELECT encoding FROM pragma_encoding), "+sqliteMayBeShadow+sqliteTables+" AND name = ?", id.Name)
	if len(found) == 0 || err != nil {
		return nil, err
	}
	isTable := found[0][0] == "table"
	if r.kind, r.isSpecial = plainTable, !isTable || found[0][2] == "1"; isTable {
		r.Commits = r.Mark
	} else if found[0][0] == "view" {
		r.kind = plainView
	}
	columns, err := s.query(`SELECT name, "notnull", dflt_value, upper(type) FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid`, id.Name)
	for _, row := range columns {
		r.columns = append(r.columns, sqliteColumn(row, isTable, found[0][1] == "UTF-8"))
	}
	return r, err
}

// mark is of the whole file and its log. It does not open them: closing one would release the locks of every connection in this process.
func (d sqlite) mark(s *session) (mark string, bytes int64) {
	const pause, mostPauses = 5 * time.Millisecond, 10
	path, _ := filepath.EvalSymlinks(d.path)
	for _, suffix := range []string{"", "-wal"} {
		info, err := warehouse.Stat(path + suffix)
		if err != nil || info.Size == 0 { // any reader makes an empty log
			continue
		}
		for i := 0; info.IsRecent() && i < mostPauses; i++ { // until another write would move its time
			time.Sleep(pause)
		}
		mark, bytes = mark+fmt.Sprintln(info.Ino, info.Size, info.Mtime), bytes+info.Size
	}
	// A commit shows only once the log is synced, some time after its last write. This counts the frames that show, and copies none.
	// It fails in a transaction, which needs no mark, and if the log's index cannot be written.
	if frames, err := s.query("PRAGMA wal_checkpoint(NOOP)"); err == nil {
		mark += frames[0][1]
	}
	return mark, bytes
}

// sqliteColumn follows the rules of affinity. Any column may hold a value of any type, and only text holds them all.
func sqliteColumn(row []string, inTable, isUTF8 bool) column {
	name, declared := database.SQLite.Quote(row[0]), row[3]
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	c := column{Column: catalog.Column{Name: row[0], NotNull: row[1] == "1", Type: "string"}, native: declared, value: name}
	switch isText := has("CHAR", "CLOB", "TEXT"); {
	case has("INT"):
		c.Type = "bigint"
	case isText && inTable:
	case !isText && has("BLOB"):
		c.Type = "binary"
	case !isText && has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite has it
		c.Type = "double"
	case declared == "BOOLEAN" || declared == "BOOL":
		c.Type = "boolean"
	default: // quote gives a real all its digits, and the driver parses no date in an expression
		c.value = fmt.Sprintf("CASE typeof(%s) WHEN 'real' THEN quote(%[1]s) WHEN 'integer' THEN CAST(%[1]s AS TEXT) ELSE %[1]s END", name)
		if !isText {
			c.warning = fmt.Sprintf("its declared type, %q, leaves open what its values are", declared)
		}
	}
	if (c.Type == "string" || c.Type == "binary") && isUTF8 {
		c.bytes = "CAST(" + c.value + " AS BLOB)"
	}
	c.Default = defaultOf(row[2], c.Type)
	return c
}

func (sqlite) beginRead() []string { return []string{"BEGIN"} }

func (sqlite) read(s *session, query statement, columns []column, to *export.Sink, pulse *database.Pulse) error {
	return scanRows(s, query, columns, to, pulse)
}

func (sqlite) parameter(_ int, v predicate.Value) (string, any) { return plainParameter(v) }

// like uses GLOB, which minds case.
func (sqlite) like(pattern []rune) (operator, bytes, suffix string) {
	var out strings.Builder
	for _, r := range pattern {
		switch r {
		case predicate.AnyText:
			out.WriteString("*")
		case predicate.AnyCharacter:
			out.WriteString("?")
		case '*', '?', '[':
			out.WriteString("[" + string(r) + "]")
		default:
			out.WriteRune(r)
		}
	}
	return "GLOB", out.String(), ""
}
