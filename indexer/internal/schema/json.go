package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/catfs/catfs/internal/limit"
)

// jsonFile is the sampled records of one JSON file.
type jsonFile struct {
	shape   shape
	records int
	// documents counts the top-level values.
	documents int
	// multiLine means that a top-level value spans lines.
	multiLine bool
	// badLine is the first line that is not a JSON object, or 0.
	badLine int
}

func (t *Table) describeJSON(files []content) {
	var merged shape
	var readable []content
	var multiLine, perLine string // a file that needs each way of reading
	for _, c := range files {
		file, err := parseJSON(c.sample)
		if err != nil {
			t.skip(c.name, err)
			continue
		}
		readable = append(readable, c)
		merged.merge(&file.shape)
		t.warnOfJSON(c, file)
		if file.multiLine {
			multiLine = c.name
		} else if file.documents > 1 {
			perLine = c.name
		}
	}
	if len(readable) == 0 {
		return
	}
	t.Columns = merged.columns()
	t.adoptEncoding(readable)
	t.adoptJSONLayout(multiLine, perLine)
	t.warnOfJSONColumns()
}

func (t *Table) adoptJSONLayout(multiLine, perLine string) {
	switch {
	case multiLine != "" && perLine != "":
		t.warnf("%s spreads a record over lines but %s has one on each, and Spark cannot read both: rewrite the first with `jq -c`", multiLine, perLine)
	case multiLine != "", perLine == "" && isUTF16(t.Options["encoding"]):
		t.setOption("multiLine", "true")
	}
}

func (t *Table) warnOfJSON(c content, file jsonFile) {
	if file.badLine > 0 {
		t.warnf("%s: line %d is not a JSON object, and Spark reads it as a row of nulls: fix or remove it", c.name, file.badLine)
	}
	switch {
	case file.documents > 1 && file.multiLine:
		t.warnf("%s has several values that span lines, and Spark reads only the first: rewrite it with `jq -c`", c.name)
	case file.documents > 1 && isUTF16(c.sample.encoding):
		t.warnf("%s is JSON lines in UTF-16, which Spark cannot split: save it as UTF-8", c.name)
	}
}

func (t *Table) warnOfJSONColumns() {
	if len(t.Columns) == 0 {
		t.warnf("the sampled JSON has no keys, so the columns are unknown")
	}
	seen := map[string]string{}
	for _, column := range t.Columns {
		folded := strings.ToLower(column.Name)
		if other, ok := seen[folded]; ok {
			t.warnf("the keys %q and %q differ only in case, which Spark refuses: rename one", other, column.Name)
		}
		seen[folded] = column.Name
	}
}

// compareJSON accepts missing keys, which read as null.
func (t Table) compareJSON(c content) error {
	file, err := parseJSON(c.sample)
	if err != nil {
		return err
	}
	if extra := namesNotIn(columnNames(t.Columns), columnNames(file.shape.columns())); len(extra) > 0 {
		return differs("adds " + listNames(extra))
	}
	if file.badLine > 0 {
		return unreadable(fmt.Errorf("line %d is not a JSON object", file.badLine))
	}
	return nil
}

func looksLikeJSON(s sample) bool {
	if text := strings.TrimSpace(s.text); !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return false
	}
	file, err := parseJSON(s)
	return err == nil && file.records > 0
}

// parseJSON reads the sample as a stream of values. If that fails it reads each
// line alone, so that one bad line does not hide the others.
func parseJSON(s sample) (jsonFile, error) {
	var file jsonFile
	s.text, _, _ = transform.String(&NonFinite{}, s.text) // It has no errors of its own.
	offset, err := file.addStream(s.text)
	ranOut := s.cut && errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case ranOut && file.records == 0:
		return file, fmt.Errorf("%w: its first record is over %d MiB", errNotSampled, sampleBytes>>20)
	case err == nil, ranOut:
		return file, nil
	case errors.Is(err, errNotSampled):
		return file, err
	}
	if lines := parseJSONLines(s); lines.records > 0 && !file.multiLine {
		return lines, nil
	}
	line := 1 + strings.Count(s.text[:offset], "\n")
	return file, unreadable(fmt.Errorf("the JSON from line %d on is not a valid record: %w", line, err))
}

func parseJSONLines(s sample) jsonFile {
	var file jsonFile
	number := 0
	for line := range strings.Lines(s.text) {
		number++
		if file.records >= sampleRecords || s.cut && !strings.HasSuffix(line, "\n") {
			break
		}
		// An indented line is part of a broken document, not a record of its own.
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		if _, err := file.addStream(line); err != nil && file.badLine == 0 {
			file.badLine = number
		}
	}
	file.multiLine = false
	return file
}

// addStream adds the records in text. With an error it returns where the failed value starts.
func (f *jsonFile) addStream(text string) (offset int, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for f.records < sampleRecords {
		rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n")
		if rest == "" {
			break
		}
		offset = len(text) - len(rest)
		f.documents++
		if rest[0] == '[' {
			err = f.addArray(decoder)
		} else {
			err = f.addRecord(decoder)
		}
		end := max(offset, int(decoder.InputOffset()))
		f.multiLine = f.multiLine || strings.Contains(text[offset:end], "\n")
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return offset, err
		}
	}
	return 0, nil
}

// addArray takes elements one at a time, since the sample may end before the array.
func (f *jsonFile) addArray(decoder *json.Decoder) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		if err := f.addRecord(decoder); err != nil || f.records >= sampleRecords {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (f *jsonFile) addRecord(decoder *json.Decoder) error {
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	if _, ok := value.(map[string]any); !ok {
		return errors.New("a record must be an object")
	}
	found := shapeOf(value)
	if found.depth() > limit.Depth {
		return fmt.Errorf("%w: a record is nested over %d deep", errNotSampled, limit.Depth)
	}
	f.shape.merge(found)
	f.records++
	return nil
}
