package delta

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/catfs/catfs/indexer/internal/logged"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/warehouse"
	"github.com/catfs/catfs/warehouse/locate"
)

// action is a line of a commit, or a row of a checkpoint. Those that do not decide rows are left out.
type action struct {
	Add, Remove *fileAction
	MetaData    *metadata
	Protocol    *protocol
	Sidecar     *struct{ Path string }
	CommitInfo  *commitInfo
}

type fileAction struct {
	Path string
	// PartitionValues stays text, so that the many files of one partition can share its decoding.
	PartitionValues rawJSON
	Size            int64
	DeletionVector  *vector

	origin *logFile
}

type rawJSON string

func (r *rawJSON) UnmarshalJSON(text []byte) error {
	*r = rawJSON(text)
	return nil
}

type metadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    textMap
}

type protocol struct {
	MinReaderVersion int
	ReaderFeatures   []string
}

// commitInfo is free in form, so its fields may have any type.
type commitInfo struct {
	Operation         any
	InCommitTimestamp any
}

// textMap is an object, or the list of pairs that a checkpoint's map becomes. A null is empty.
type textMap map[string]string

func (m *textMap) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte("[")) {
		return json.Unmarshal(text, (*map[string]string)(m))
	}
	var pairs []struct{ Key, Value string }
	err := json.Unmarshal(text, &pairs)
	*m = textMap{}
	for _, pair := range pairs {
		(*m)[pair.Key] = pair.Value
	}
	return err
}

// inAnyCase gives the same answer each time, even if several keys match.
func (m textMap) inAnyCase(wanted string) (value string) {
	last := ""
	for key, other := range m {
		if key >= last && strings.EqualFold(key, wanted) {
			last, value = key, other
		}
	}
	return value
}

// errUnfinished is a file that ends in the middle of an action, or before its first.
var errUnfinished = errors.New("it ends too soon")

// readActions visits the JSON values of a file of the log.
func readActions[Action any](file *io.SectionReader, visit func(*Action) error) error {
	if file.Size() > maxJSONBytes {
		return errLargeFile
	}
	in := &io.LimitedReader{R: bufio.NewReaderSize(file, 32<<10)}
	decoder := json.NewDecoder(in)
	for count, given := 1, int64(0); ; count++ {
		allowed := decoder.InputOffset() + maxActionBytes
		in.N, given = in.N+allowed-given, allowed
		var a Action
		switch err := decoder.Decode(&a); {
		case err != nil && in.N == 0:
			return fmt.Errorf("action %d is over %d MiB", count, maxActionBytes>>20)
		case err == nil && count > maxActions:
			return errManyActions
		case errors.Is(err, io.EOF) && count > 1:
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errUnfinished
		case err != nil:
			return fmt.Errorf("action %d: %w", count, err)
		}
		if err := visit(&a); err != nil {
			return err
		}
	}
}

var uriScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)

// resolve returns where a path in the log leads. It is a URI, which may be relative to dir.
func resolve(dir, uri string) (string, error) {
	decoded, err := url.PathUnescape(uri)
	switch {
	case len(uri) > 3*limit.Path || len(decoded) > limit.Path:
		return "", fmt.Errorf("the log has the path %.80q…, of over %d bytes: restore the log", uri, limit.Path)
	case err != nil || uri == "" || strings.ContainsRune(decoded, 0):
		return "", fmt.Errorf("the log has the path %q, which is not a URI: restore the log", uri)
	case uri[0] != '/' && !uriScheme.MatchString(uri):
		return join(dir, decoded), nil
	}
	local, isLocal := locate.Literal(decoded)
	if !isLocal {
		return "", logged.Unsupported("the table has a file at %s, neither on this machine nor on S3", uri)
	}
	return local, nil
}

// join keeps a key on S3 as it is, and the store refuses one with .. in it.
func join(dir, relative string) string {
	if warehouse.IsObject(dir) {
		return warehouse.Join(dir, strings.TrimPrefix(relative, "./"))
	}
	return path.Join(dir, relative)
}
