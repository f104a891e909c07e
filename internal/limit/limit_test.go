package limit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/catfs/catfs/internal/limit/limittest"
)

func TestTOMLPastItsLimits(t *testing.T) {
	for name, test := range map[string]struct{ text, cause string }{
		"arrays":        {"a = " + strings.Repeat("[", 4<<20), "nested over 32"},
		"inline tables": {"a = " + strings.Repeat("{a=", 1<<20), "nested over 32"},
		"dotted key":    {strings.Repeat("a.", 1<<20) + "a = 1", "nested over 32"},
		"header":        {"[[" + strings.Repeat(`"a".`, 1<<20) + "a]]", "nested over 32"},
		"after text":    {`a = ["\"", '\', """]"""", ''']''''', # ]` + "\n" + strings.Repeat("[", 99), "nested over 32"},
		"long table":    {"[" + strings.Repeat("t", 1<<20) + "]\n" + strings.Repeat("a = 1\n", 1<<18), "over 16 MiB"},
		"long array":    {strings.Repeat("t", 1<<20) + " = [" + strings.Repeat("{},", 1<<18), "over 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			limittest.Refused(t, limittest.MiB, func() error { _, err := TOML(test.text); return err }, test.cause)
		})
	}
	wide := "columns = [\n" + strings.Repeat(`{ name = "a.b[", type = "int", nullable = false, n = 1.5 }, # [`+"\n", Fields) + "]"
	if line, err := TOML(wide); err != nil {
		t.Errorf("line %d of a wide table: %v", line, err)
	}
	if line, _ := TOML("a = 1\n\nb = " + strings.Repeat("[", 99)); line != 3 {
		t.Errorf("the fault is on line 3, not %d", line)
	}
}

func depthOf(value any) (depth int) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			depth = max(depth, depthOf(inner))
		}
	case []any:
		for _, inner := range value {
			depth = max(depth, depthOf(inner))
		}
	case []map[string]any:
		for _, inner := range value {
			depth = max(depth, depthOf(inner))
		}
	default:
		return 0
	}
	return depth + 1
}

// FuzzTOML holds the scanner against the decoder: after any valid document it must still see what is deep, and it must pass what is shallow.
func FuzzTOML(f *testing.F) {
	f.Add("[a.'b']\nc.d = [1.5, {e = \"\\\"[\"}, [ # ]\n]]\n[[f]]\ng = '''['''''\nh = \"\"\"\\\n{\"\"\"\"")
	f.Add("a = " + limittest.Nest("[", "", "]", 40))
	f.Fuzz(func(t *testing.T, text string) {
		var document map[string]any
		if _, err := toml.Decode(text, &document); err != nil || len(text) > 4<<10 {
			return
		}
		// An inline table counts twice, for its bracket and its key, and an array of tables once.
		_, err := TOML(text)
		if depth := depthOf(document); err == nil && depth > 2*tomlDepth+1 || err != nil && depth <= tomlDepth/2 {
			t.Errorf("at the depth %d: %v", depth, err)
		}
		for _, deep := range []string{"z = " + strings.Repeat("[", tomlDepth), strings.Repeat("z.", tomlDepth+1)} {
			if _, err := TOML(text + "\n" + deep); err == nil {
				t.Errorf("%s is not seen", deep)
			}
		}
	})
}

// FuzzJSON nests a valid document up to the limit, and then one level more.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a[":["\"{\\",{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			return
		}
		deepest, depth, decoder := 0, 0, json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if room := jsonDepth - deepest; room >= 0 && (JSON(limittest.Nest("[", text, "]", room)) != nil || JSON(limittest.Nest("[", text, "]", room+1)) == nil) {
			t.Errorf("its depth is not taken for %d", deepest)
		}
	})
}
