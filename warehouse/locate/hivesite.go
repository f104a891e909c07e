package locate

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	warehouseProperty = "hive.metastore.warehouse.dir"
	maxIncludeDepth   = 10
)

// HiveWarehouse returns the absolute path that hive.metastore.warehouse.dir has
// in the given hive-site.xml, or "" if the file does not set it.
func HiveWarehouse(file string) (string, error) {
	props := properties{}
	if err := props.readFile(file, 0); err != nil {
		return "", err
	}
	prop, ok := props[warehouseProperty]
	if !ok {
		return "", nil
	}
	path, err := props.expand(prop.value)
	if err == nil {
		path, err = Path(path, filepath.Dir(prop.file))
	}
	if err != nil {
		return "", fmt.Errorf("%s:%d: %s: %w", prop.file, prop.line, warehouseProperty, err)
	}
	return path, nil
}

// properties is a Hadoop configuration, by property name.
type properties map[string]property

type property struct {
	value string
	final bool
	file  string
	line  int
}

func (p properties) readFile(file string, depth int) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	r := siteReader{props: p, file: file, depth: depth, xml: newXMLDecoder(data)}
	if err := r.read(); err != nil {
		return r.locateError(err)
	}
	return nil
}

func newXMLDecoder(data []byte) *xml.Decoder {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = text
	}
	// The decoder counts lines by LF alone.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(charset), "utf-16") {
			return input, nil // converted above
		}
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, errors.New("unknown encoding; save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	return decoder
}

// siteReader adds one file's properties to props.
type siteReader struct {
	props properties
	file  string
	depth int // of includes
	xml   *xml.Decoder
}

func (r siteReader) read() error {
	for empty := true; ; {
		token, err := r.xml.Token()
		if start, ok := token.(xml.StartElement); ok {
			empty, err = false, r.readElement(&start)
		}
		switch {
		case errors.Is(err, io.EOF) && empty:
			// Taking this for "no warehouse" would silently mount another directory.
			return errors.New("the file holds no XML; give it a <configuration> element, or remove it")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func (r siteReader) readElement(start *xml.StartElement) error {
	switch start.Name.Local {
	case "property":
		return r.readProperty(start)
	case "include":
		return r.readInclude(start)
	}
	return nil
}

// readProperty follows Hadoop: the last value wins unless an earlier one is
// final, and an empty value is no value.
func (r siteReader) readProperty(start *xml.StartElement) error {
	var element struct {
		Name      string `xml:"name"`
		Value     string `xml:"value"`
		Final     string `xml:"final"`
		NameAttr  string `xml:"name,attr"`
		ValueAttr string `xml:"value,attr"`
		FinalAttr string `xml:"final,attr"`
	}
	line, _ := r.xml.InputPos()
	if err := r.xml.DecodeElement(&element, start); err != nil {
		return err
	}
	name := strings.TrimSpace(cmp.Or(element.Name, element.NameAttr))
	value := strings.TrimSpace(cmp.Or(element.Value, element.ValueAttr))
	final := strings.TrimSpace(cmp.Or(element.Final, element.FinalAttr)) == "true"
	if value != "" && !r.props[name].final {
		r.props[name] = property{value: value, final: final, file: r.file, line: line}
	}
	return nil
}

// readInclude follows an XInclude, which may be what sets the warehouse.
func (r siteReader) readInclude(start *xml.StartElement) error {
	var href string
	for _, attr := range start.Attr {
		if attr.Name.Local == "href" {
			href = attr.Value
		}
	}
	file, err := Path(href, filepath.Dir(r.file))
	switch {
	case err != nil:
		return fmt.Errorf("include: %w", err)
	case r.depth == maxIncludeDepth:
		return errors.New("the includes form a loop; remove one")
	case !exists(file):
		return r.enterFallback(file)
	}
	if err := r.props.readFile(file, r.depth+1); err != nil {
		return locatedError{err}
	}
	return r.xml.Skip()
}

// enterFallback moves into the fallback of an include whose file is missing.
func (r siteReader) enterFallback(missing string) error {
	for {
		token, err := r.xml.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "fallback" {
				return nil
			}
		case xml.EndElement:
			return fmt.Errorf("the included file %s does not exist; correct or remove the include", missing)
		}
	}
}

// locatedError already names the included file that is at fault.
type locatedError struct{ error }

func (r siteReader) locateError(err error) error {
	if located, ok := errors.AsType[locatedError](err); ok {
		return located.error
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: malformed XML: %s; correct the file, or name the warehouse on the command line",
			r.file, syntax.Line, syntax.Msg)
	}
	line, _ := r.xml.InputPos()
	return fmt.Errorf("%s:%d: %w", r.file, line, err)
}
