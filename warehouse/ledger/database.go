package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/sys/unix"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/catfs/catfs/internal/storeformat"
	"github.com/catfs/catfs/warehouse"
)

// ErrNewerFormat means that a later catfs wrote the store. Nothing in it has been changed.
var ErrNewerFormat = errors.New("a newer catfs wrote it")

// A deleted record keeps its row, with an empty value, so that another mount can catch up by sequence.
const schema = `
CREATE TABLE records (
	scope BLOB NOT NULL, name BLOB NOT NULL, value TEXT NOT NULL, sequence INTEGER NOT NULL,
	PRIMARY KEY (scope, name)
) WITHOUT ROWID;
CREATE INDEX records_by_sequence ON records (sequence);`

// withDatabase runs use in a transaction. No connection outlives it, so the
// warehouse can be moved, swapped or unmounted at any time. The default rollback
// journal is kept: WAL does not work over NFS, and its readers must write.
func withDatabase(path, mode string, use func(*sql.Tx) error) error {
	source := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode + "&_pragma=busy_timeout(60000)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	tx, err := db.Begin()
	if err == nil {
		defer func() { _ = tx.Rollback() }()
		err = use(tx)
	}
	if err == nil {
		err = tx.Commit()
	}
	return explain(path, err)
}

func explain(path string, err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	const primary = 0xff
	switch failure.Code() & primary {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("write %s: %w", path, unix.ENOSPC)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
		return fmt.Errorf("%s: %s: %w", path, err.Error(), unix.EACCES)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%s is damaged (%w): restore it from a backup, or move it away to go on without what was declared", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// sequenceOf returns the number of the last change, if the format is this one.
func sequenceOf(tx *sql.Tx, path string) (sequence int64, _ error) {
	var version int
	switch err := tx.QueryRow("PRAGMA user_version").Scan(&version); {
	case err != nil:
		return 0, err
	case version > storeformat.Current:
		return 0, fmt.Errorf("%s has format %d and this catfs knows %d, so %w: upgrade catfs", path, version, storeformat.Current, ErrNewerFormat)
	case version != storeformat.Current:
		return 0, fmt.Errorf("%s is not a catfs store: restore it from a backup, or move it away to go on without what was declared", path)
	}
	err := tx.QueryRow("SELECT coalesce(max(sequence), 0) FROM records").Scan(&sequence)
	return sequence, err
}

// readSequence is 0 if there is no database.
func readSequence(path string) (sequence int64, _ error) {
	if _, err := warehouse.Stat(path); warehouse.IsMissing(err) {
		return 0, nil
	}
	err := withDatabase(path, "ro", func(tx *sql.Tx) (err error) {
		sequence, err = sequenceOf(tx, path)
		return err
	})
	return sequence, err
}

func readChanges(path string, since int64) (changes scopes, sequence int64, _ error) {
	changes = scopes{}
	err := withDatabase(path, "ro", func(tx *sql.Tx) (err error) {
		if sequence, err = sequenceOf(tx, path); err != nil || sequence == since {
			return err
		}
		rows, err := tx.Query("SELECT scope, name, value FROM records WHERE sequence > ?", since)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var scope, name, value string
			if err := rows.Scan(&scope, &name, &value); err != nil {
				return err
			}
			changes.set(scope, name, value)
		}
		return rows.Err()
	})
	return changes, sequence, err
}

// writeChanges commits change number sequence.
func writeChanges(path string, changes scopes, sequence int64) error {
	return withDatabase(path, "rw", func(tx *sql.Tx) error {
		if last, err := sequenceOf(tx, path); err != nil {
			return err
		} else if last != sequence-1 {
			return warehouse.Refuse(unix.EAGAIN, "%s was changed from elsewhere meanwhile: try again", path)
		}
		insert, err := tx.Prepare("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")
		if err != nil {
			return err
		}
		defer func() { _ = insert.Close() }()
		for scope, values := range changes {
			for name, value := range values {
				if _, err := insert.Exec([]byte(scope), []byte(name), value, sequence); err != nil {
					return err
				}
			}
		}
		crashPoint()
		return nil
	})
}

// settleDatabase lets SQLite undo a commit that a crash cut short, which a reader cannot.
func settleDatabase(path string) error {
	if _, err := warehouse.Stat(path + "-journal"); err != nil {
		return nil
	}
	return withDatabase(path, "rw", func(tx *sql.Tx) error {
		_, err := sequenceOf(tx, path)
		return err
	})
}

// makeDatabase builds it under another name, so that no reader finds it half made.
func makeDatabase(path string, mode uint32) error {
	unfinished := path + ".new"
	_, _ = warehouse.Unlink(unfinished), warehouse.Unlink(unfinished+"-journal")
	// It is closed before SQLite opens it, as any close would drop SQLite's locks.
	file, err := warehouse.Create(unfinished, mode, warehouse.Self())
	if err == nil {
		err = file.Close()
	}
	if err == nil {
		err = withDatabase(unfinished, "rw", func(tx *sql.Tx) error {
			_, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, storeformat.Current))
			return err
		})
	}
	if err != nil {
		_ = warehouse.Unlink(unfinished)
		return err
	}
	crashPoint()
	return warehouse.Move(unfinished, path)
}
