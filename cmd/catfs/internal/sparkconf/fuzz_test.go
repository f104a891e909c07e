package sparkconf

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/internal/limit/limittest"
)

func put(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// storeAsJava escapes as Properties.store does, and continues the line after each comma.
func storeAsJava(text string) (escaped string) {
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit < ' ' || unit > '~':
			escaped += fmt.Sprintf(`\u%04X`, unit)
		case strings.ContainsRune(` \=:#!`, rune(unit)):
			escaped += `\` + string(rune(unit))
		case unit == ',':
			escaped += ",\\\r\n\t"
		default:
			escaped += string(rune(unit))
		}
	}
	return escaped
}

// FuzzProperties checks that a fault names its line, and that a setting survives being stored after any sound file.
func FuzzProperties(f *testing.F) {
	f.Add("# c \\\na b\\\n  c\nk\\:=\\u00e9\\ud83d\\ude00\r!x\n=", "spark.a b", "x,#y\\ 😀")
	f.Add("a \\u12", "k", "")
	file := f.TempDir() + "/" + Defaults
	f.Fuzz(func(t *testing.T, text, key, value string) {
		before, err := ReadProperties(put(t, file, text))
		if err != nil {
			if !regexp.MustCompile(`^:[1-9]\d*: `).MatchString(strings.TrimPrefix(err.Error(), file)) {
				t.Errorf("no line in: %v", err)
			}
			return
		}
		if !utf8.ValidString(text) || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return
		}
		after, err := ReadProperties(put(t, file, text+"\n\n\n"+storeAsJava("k"+key)+"="+storeAsJava("v"+value+"v")))
		if err != nil || len(after) != len(before)+1 || after[len(before)].Key != "k"+key || after[len(before)].Value != "v"+value+"v" {
			t.Errorf("after %#v come %#v, %v", before, after, err)
		}
	})
}

// FuzzSite checks that a fault names its file, that only well-formed XML is taken, and that a value survives being escaped.
func FuzzSite(f *testing.F) {
	f.Add(site(property("a", "${b}")+`<property name="b" value="&lt;" final="true"/><xi:include href="none"><xi:fallback>`+property("b", "2")+`</xi:fallback></xi:include>`), "a<b&]]>")
	f.Add(`<?xml version="1.0" encoding="latin1"?><a><include href="hive-site.xml"/></a>`, "")
	dir := f.TempDir()
	ownHref := regexp.MustCompile(`href="[a-z-]+(\.xml)?"`)
	f.Fuzz(func(t *testing.T, text, value string) {
		// An include stays in the test's directory.
		if strings.Count(text, "href") != len(ownHref.FindAllString(text, -1)) || strings.ContainsRune(text, 0) {
			return
		}
		file := put(t, filepath.Join(dir, HiveSite), text)
		if _, err := ReadSite(file); err != nil && !strings.HasPrefix(err.Error(), file) {
			t.Errorf("no file in: %v", err)
		} else if err == nil && !strings.Contains(text, "encoding") && utf8.ValidString(text) {
			if err := xml.Unmarshal([]byte("<all>"+text+"</all>"), new(struct{})); err != nil {
				t.Errorf("it is taken, though: %v", err)
			}
		}
		var escaped strings.Builder
		value = "v" + strings.Map(func(r rune) rune { return max(min(r, unicode.ReplacementChar), ' ') }, value) + "\r\nv"
		_ = xml.EscapeText(&escaped, []byte(value))
		if got, err := ReadSite(put(t, file, site(property("k", escaped.String())))); err != nil || got["k"].Value != value {
			t.Errorf("%q is read as %q, %v", value, got["k"].Value, err)
		}
	})
}

// FuzzVariables checks that each way of expanding ends within its limit, and leaves no variable that it knows.
func FuzzVariables(f *testing.F) {
	f.Add("${a}/${env:CATFS_UNSET}", "${b}${b}", "x")
	f.Add("${${b}}${env.CATFS_UNSET:-d}", "${a}", "a")
	f.Add(`"$a"/${b:-'c'}`, "/etc", "$a")
	f.Fuzz(func(t *testing.T, value, a, b string) {
		known := Site{"a": {Value: a}, "b": {Value: b}}
		isPlain := !strings.Contains(value, "$")
		got, err := known.Expand(value)
		if err == nil && (len(got) > max(maxExpanded, len(value)) || strings.Contains(got, "${a}")) || isPlain && got != value {
			t.Errorf("Hadoop's gives %q, %v", got, err)
		}
		lookup := func(key string) (string, bool) { s, found := known[key]; return s.Value, found }
		if got, err = Substitute(value, lookup); err == nil && len(got) > maxExpanded+len(value) || isPlain && got != value {
			t.Errorf("Spark's gives %q, %v", got, err)
		}
		if got, err = Substitute("${a}-${b}", lookup); !strings.Contains(a+b, "$") && len(a+b) <= maxExpanded && got != a+"-"+b {
			t.Errorf("Spark's gives %q, %v", got, err)
		}
		assigned, computed := readAssignments("a="+a+"\nb="+b+"\nexport c="+value, "/conf")
		for name, text := range assigned {
			if computed[name] || strings.ContainsAny(text, "$"+unknown) {
				t.Errorf("%s is taken for %q", name, text)
			}
		}
	})
}

func TestFilesPastTheLimits(t *testing.T) {
	dir := t.TempDir()
	if err := unix.Mkfifo(dir+"/pipe", 0o644); err != nil {
		t.Fatal(err)
	}
	limittest.Sparse(t, dir+"/sparse", "")
	put(t, dir+"/small", "<a/>")
	put(t, dir+"/large", "<a/>"+strings.Repeat(" ", maxFileSize-4))
	include := func(name string, times int) string { return site(strings.Repeat(`<include href="`+name+`"/>`, times)) }
	for name, test := range map[string]struct {
		text, cause string
		mebibytes   uint64
	}{
		"sparse":           {include("sparse", 1), "larger than 4 MiB; see", 16},
		"pipe":             {include("pipe", 1), "is a pipe; make it a file", 1},
		"loop":             {include(HiveSite, 2), "form a loop", 1},
		"many files":       {include("small", 1000), "over 100 files; merge", 4},
		"many bytes":       {include("large", 99), "over 8 MiB; remove", 128},
		"deep":             {strings.Repeat("<a>", 1<<20), "nested over 100 deep", 32},
		"deep in property": {"<property>" + strings.Repeat("<a>", 1<<20), "nested over 100 deep", 32},
		"deep in include":  {`<include href="small">` + strings.Repeat("<a>", 1<<20), "nested over 100 deep", 32},
	} {
		t.Run(name, func(t *testing.T) {
			file := put(t, filepath.Join(dir, HiveSite), test.text)
			limittest.Refused(t, test.mebibytes*limittest.MiB, func() error { _, err := ReadSite(file); return err }, test.cause)
		})
	}
}

func TestVariablesThatDouble(t *testing.T) {
	known := Site{"v0": {Value: strings.Repeat("x", 4000)}}
	for i := range 60 {
		known[fmt.Sprint("v", i+1)] = Setting{Value: fmt.Sprintf("${v%d}${v%[1]d}", i)}
	}
	limittest.Refused(t, limittest.MiB, func() error { _, err := known.Expand("${v60}"); return err }, "write the value out")
	limittest.Refused(t, 16*limittest.MiB, func() error {
		_, err := Substitute("${v60}", func(key string) (string, bool) { return known[key].Value, true })
		return err
	}, "over 64 KiB", "write the value out")

	dir := t.TempDir()
	put(t, filepath.Join(dir, sparkEnv), "A="+known["v0"].Value+"\n"+"HADOOP_CONF_DIR="+strings.Repeat("$A", 10_000))
	t.Setenv("HADOOP_CONF_DIR", "")
	limittest.Bounded(t, 64*limittest.MiB, func() {
		if _, warnings := ClassPath(dir, ""); len(warnings) != 1 || !strings.Contains(warnings[0], "export HADOOP_CONF_DIR") {
			t.Errorf("the warnings are %.200q", warnings)
		}
	})
}
