package jdbc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/export"
	"github.com/catfs/catfs/internal/predicate"
)

// mysql is MariaDB too. Each of a server's databases is a schema.
type mysql struct{}

func (mysql) schemas(s *session) (map[string]string, error) {
	return s.comments(`SELECT schema_name, '' FROM information_schema.schemata
		WHERE CAST(schema_name AS BINARY) NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')`)
}

// inSchema compares the name twice: the first finds it quickly, and may ignore case.
const inSchema = " WHERE table_schema = ? AND CAST(table_schema AS BINARY) = ?"

func (mysql) tables(s *session, schema string) ([]string, error) {
	return s.names("SELECT table_name FROM information_schema.tables"+inSchema+" AND table_type <> 'SEQUENCE'", schema, schema)
}

const (
	// mysqlMark has whole seconds, so it moves once more when the second of the last change is over. TRUNCATE may move only the count of rows.
	mysqlMark = `SELECT concat_ws(' ', count(*), sum(table_rows), sum(unix_timestamp(create_time)), sum(unix_timestamp(update_time)),
	max(update_time) >= now() - INTERVAL 1 SECOND) FROM information_schema.tables`
	// mysqlViewMark is needed since no time moves when a view is replaced.
	mysqlViewMark = "SELECT sum(crc32(concat(table_name, view_definition))) FROM information_schema.views"
)

var errNoColumns = errors.New("shows no columns")

// describe asks again if it finds a table and then no columns, as it does when the table is renamed or dropped in between.
func (d mysql) describe(s *session, id catalog.Identifier) (*relation, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		if r, err := d.describeOnce(s, id); attempt == attempts || !errors.Is(err, errNoColumns) {
			return r, err
		}
	}
}

func (mysql) describeOnce(s *session, id catalog.Identifier) (*relation, error) {
	const isTable = inSchema + " AND table_name = ? AND CAST(table_name AS BINARY) = ?"
	names := []any{id.Namespace[0], id.Namespace[0], id.Name, id.Name}
	// MySQL 8 would keep these times for a day. MariaDB passes over the comment.
	if err := s.exec("/*!80003 SET SESSION information_schema_stats_expiry = 0 */"); err != nil {
		return nil, err
	}
	found, err := s.query("SELECT table_type, table_comment, create_time, data_length, version() FROM information_schema.tables"+isTable, names...)
	if len(found) == 0 || err != nil {
		return nil, err
	}
	r := &relation{kind: plainTable, isSpecial: found[0][0] != "BASE TABLE", comment: found[0][1], identity: found[0][2], State: export.State{Bytes: number(found[0][3])}}
	marks, args := []string{mysqlMark + isTable}, names
	if found[0][0] == "VIEW" { // which may read any table
		r.kind, r.comment, marks, args = plainView, "", []string{mysqlMark + inSchema, mysqlViewMark + inSchema}, names[:2]
	}
	columns, err := s.query(`SELECT column_name, is_nullable, column_comment, column_default, data_type, column_type,
		numeric_precision, numeric_scale, character_maximum_length, character_set_name, extra
		FROM information_schema.columns`+isTable+" ORDER BY ordinal_position", names...)
	if err == nil && len(columns) == 0 {
		err = fmt.Errorf("%s %w of %s (%s): mend it if it is a view, or grant SELECT on it", s.db.Name, errNoColumns, id, cmp.Or(found[0][1], found[0][0]))
	}
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		r.columns = append(r.columns, mysqlColumn(row, strings.Contains(found[0][4], "MariaDB")))
	}
	for _, query := range marks {
		mark, err := s.names(query, args...)
		if err != nil {
			return nil, err
		}
		r.Mark += fmt.Sprint(mark)
	}
	return r, nil
}

// mysqlTypes has the signed type and the unsigned one. What is not here is read as text.
var mysqlTypes = map[string][2]string{
	"tinyint": {"tinyint", "smallint"}, "smallint": {"smallint", "int"}, "mediumint": {"int", "int"}, "int": {"int", "bigint"},
	"bigint": {"bigint", "decimal(20,0)"}, "float": {"float", "float"}, "double": {"double", "double"}, "year": {"smallint", "smallint"},
	"date": {"date"}, "datetime": {"timestamp_ntz"}, "timestamp": {"timestamp"},
}

var mysqlBinary = regexp.MustCompile(`binary|blob|geom|point|linestring|polygon|vector`)

// mysqlBytes is no CAST, which in MariaDB gives null for a value that is longer than max_allowed_packet.
func mysqlBytes(value string) string { return "CONVERT(" + value + " USING binary)" }

func mysqlColumn(row []string, isMariaDB bool) column {
	name, kind, precision := database.MySQL.Quote(row[0]), row[4], int(number(row[6]))
	c := column{Column: catalog.Column{Name: row[0], NotNull: row[1] == "NO", Comment: row[2], Type: mysqlTypes[kind][0]}, native: row[5], value: name}
	switch {
	case kind == "year": // which would compare 70 as 1970
		c.value = name + " + 0"
	case c.Type != "" && strings.Contains(c.native, "unsigned"):
		c.Type = mysqlTypes[kind][1]
	case c.Type != "":
	case kind == "decimal" && precision <= maxDigits:
		c.Type = decimalType(precision, int(number(row[7])))
	case c.native == "bit(1)":
		c.Type = "boolean"
	case kind == "bit":
		c.Type, c.bytes = "binary", "CAST("+name+" AS BINARY)"
	case mysqlBinary.MatchString(kind):
		c.Type, c.bytes = "binary", mysqlBytes(name)
	default:
		c.Type, c.value = "string", "CONVERT("+name+" USING utf8mb4)"
		if c.bytes = mysqlBytes(c.value); kind == "decimal" {
			c.warning = "it has more digits than a decimal"
		} else if kind == "varchar" {
			c.Type = "varchar(" + row[8] + ")"
		}
	}
	if slices.Contains([]string{"char", "varchar"}, kind) {
		c.indexed = map[string]string{"utf8mb4": "text", "utf8mb3": "ascii", "utf8": "ascii", "latin1": "ascii", "ascii": "ascii"}[row[9]]
	}
	switch literal := row[3]; {
	case literal == "" || strings.Contains(literal, `\`) || strings.Contains(row[10], "GENERATED"):
	case c.Type == "boolean":
		c.Default = map[string]string{"b'0'": "false", "b'1'": "true"}[literal]
	case isMariaDB:
		c.Default = defaultOf(literal, c.Type)
	default: // MySQL gives the value, and not its SQL
		c.Default = defaultOf(sqlite{}.text(literal), c.Type)
	}
	return c
}

func (mysql) beginRead() []string {
	return []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"}
}

func (mysql) read(s *session, query statement, columns []column, to *export.Sink, pulse *database.Pulse) error {
	return scanRows(s, query, columns, to, pulse)
}

func (mysql) parameter(_ int, v predicate.Value) (string, any) {
	if text, arg := plainParameter(v); text != "" {
		return text, arg
	}
	switch v.Kind {
	case predicate.Exact:
		if digits, fits := digitsOf(v); fits {
			return "CAST(? AS DECIMAL(65,30))", digits
		}
	case predicate.Date, predicate.Local, predicate.Instant: // the session is in UTC
		if moment, fits := momentOf(v); fits {
			return "CAST(? AS DATETIME(6))", moment
		}
	}
	return "", nil
}

func (mysql) like(pattern []rune) (operator, bytes, suffix string) {
	return "LIKE", likeBytes(pattern), " ESCAPE '!'"
}
