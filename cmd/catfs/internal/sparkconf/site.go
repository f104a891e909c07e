package sparkconf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/catfs/catfs/warehouse/locate"
)

const (
	maxIncludeDepth = 10
	maxNesting      = 100
	maxSiteFiles    = 100
	maxSiteBytes    = 2 * maxFileSize
)

// Site is a Hadoop configuration, by property name. Its values have yet to be expanded.
type Site map[string]Setting

// ReadSite reads a file such as hive-site.xml, and what it includes.
func ReadSite(file string) (Site, error) {
	s := &siteState{site: Site{}, final: map[string]bool{}}
	return s.site, s.readFile(file, 0)
}

// siteState is what a file and its includes share.
type siteState struct {
	site         Site
	final        map[string]bool
	files, bytes int
}

func (s *siteState) readFile(file string, depth int) error {
	text, err := readText(file)
	if err != nil {
		return err
	}
	if s.files, s.bytes = s.files+1, s.bytes+len(text); s.bytes > maxSiteBytes {
		return fmt.Errorf("%s brings the includes to over %d MiB; remove some", file, maxSiteBytes>>20)
	}
	source := &shallowTokens{source: xml.NewDecoder(strings.NewReader(text))}
	source.source.CharsetReader = decodeCharset
	r := siteReader{siteState: s, file: file, depth: depth, tokens: source, xml: xml.NewTokenDecoder(source)}
	if err := r.read(); err != nil {
		return r.locateError(err)
	}
	return nil
}

func decodeCharset(charset string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(charset), "utf-16") {
		return input, nil // readText has converted it
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		return nil, errors.New("unknown encoding; save the file as UTF-8")
	}
	return encoding.NewDecoder().Reader(input), nil
}

// shallowTokens limits the nesting, also in the elements that are skipped.
type shallowTokens struct {
	source *xml.Decoder
	depth  int
}

func (s *shallowTokens) Token() (xml.Token, error) {
	token, err := s.source.Token()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > maxNesting {
			return nil, fmt.Errorf("the elements are nested over %d deep; see that it is the right file", maxNesting)
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}

func (s *shallowTokens) line() int {
	line, _ := s.source.InputPos()
	return line
}

// siteReader adds one file's properties to a site.
type siteReader struct {
	*siteState
	file   string
	depth  int // of includes
	tokens *shallowTokens
	xml    *xml.Decoder
}

func (r siteReader) read() error {
	for empty := true; ; {
		token, err := r.xml.Token()
		if start, isStart := token.(xml.StartElement); isStart {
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
	line := r.tokens.line()
	if err := r.xml.DecodeElement(&element, start); err != nil {
		return err
	}
	name := strings.TrimSpace(cmp.Or(element.Name, element.NameAttr))
	value := strings.TrimSpace(cmp.Or(element.Value, element.ValueAttr))
	final := strings.TrimSpace(cmp.Or(element.Final, element.FinalAttr)) == "true"
	if value != "" && !r.final[name] {
		r.site[name] = Setting{Key: name, Value: value, File: r.file, Line: line}
	}
	r.final[name] = r.final[name] || final
	return nil
}

// readInclude follows an XInclude, from the directory of the file that has it.
func (r siteReader) readInclude(start *xml.StartElement) error {
	var href string
	for _, attr := range start.Attr {
		if attr.Name.Local == "href" {
			href = attr.Value
		}
	}
	file, err := locate.Path(href, filepath.Dir(r.file))
	switch _, statErr := os.Stat(file); {
	case err != nil:
		return fmt.Errorf("include: %w", err)
	case r.depth == maxIncludeDepth:
		return fmt.Errorf("the includes form a loop, or are over %d deep; remove one", maxIncludeDepth)
	case r.files == maxSiteFiles:
		return fmt.Errorf("the includes come to over %d files; merge some", maxSiteFiles)
	case errors.Is(statErr, fs.ErrNotExist):
		return r.enterFallback(file)
	}
	if err := r.readFile(file, r.depth+1); err != nil {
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
		return fmt.Errorf("%s:%d: malformed XML: %s; correct the file, and in a value write & as &amp; and < as &lt;",
			r.file, syntax.Line, withoutValues(syntax.Msg))
	}
	return fmt.Errorf("%s:%d: %w", r.file, r.tokens.line(), err)
}

var (
	quotedText  = regexp.MustCompile(`</?[^<>]*>| &.*|: .*`)
	siteElement = regexp.MustCompile(`^</?(configuration|property|name|value|final|description)>$`)
)

// withoutValues takes out what the parser quotes, which may be the part of a password that follows a < or an &.
func withoutValues(complaint string) string {
	return quotedText.ReplaceAllStringFunc(complaint, func(quoted string) string {
		switch {
		case siteElement.MatchString(quoted):
			return quoted
		case quoted[0] == '<':
			return "<...>"
		}
		return ""
	})
}
