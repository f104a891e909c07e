package schema

import (
	"strings"
	"testing"
)

func TestJSONTypes(t *testing.T) {
	testInference(t, "t.json", []inference{
		{"sorted and merged", `{"b":1,"Z":true}` + "\n" + `{"a":"x","b":2.5}`, "Z boolean, a string, b double", "", ""},
		{"conflict", `{"a":1}` + "\n" + `{"a":[1]}`, "a string", "", ""},
		{"no evidence", `{"a":null,"b":[],"c":{},"d":[{}]}`, "a string, b array<string>", "", ""},
		{"empty string", `{"a":""}` + "\n" + `{"a":1}`, "a bigint", "", ""},
		{"large integers", `{"a":[1,12345678901234567890123]}`, "a array<decimal(23,0)>", "", ""},
		{"nested", `{"a":[{"x y":1},{"b":true}]}`, "a array<struct<b:boolean,`x y`:bigint>>", "", ""},
		{"case", `{"a":1,"A":1}`, "A bigint, a bigint", "", "differ only in case"},
	})
}

func TestJSONLayouts(t *testing.T) {
	const record, pretty = `{"a":1}`, "{\n  \"a\": 1\n}\n"
	wide := `{"a":1` + strings.Repeat(" ", 5000) + `}`
	testInference(t, "t.json", []inference{
		{"Windows", "\ufeff" + record + "\r\n\r\n" + record, "a bigint", "", ""},
		{"array on a line", "[" + record + "," + record + "]", "a bigint", "", ""},
		{"array over lines", "[\n" + record + ",\n" + record + "\n]", "a bigint", "multiLine=true", ""},
		{"pretty", pretty, "a bigint", "multiLine=true", ""},
		{"several pretty", pretty + pretty, "a bigint", "multiLine=true", "reads only the first"},
		{"bad line", record + "\n{\"b\":\n" + record, "a bigint", "", "line 2 is not a JSON object"},
		{"lines past the sample", strings.Repeat(wide+"\n", 300), "a bigint", "", ""},
		{"array past the sample", "[" + strings.Repeat(wide+",\n", 300) + record + "]", "a bigint", "multiLine=true", ""},
		{"huge record", `{"a":"` + strings.Repeat("x", sampleBytes) + `"}`, "", "", "over 1 MiB"},
		{"truncated", "{\n  \"a\": [\n    {\"b\":1}\n", "", "", "t.json: unreadable"},
		{"not objects", "[1,2]", "", "", "must be an object"},
		{"no keys", "{}", "", "", "no keys"},
	})
	mixed := infer("1.json", pretty, "2.json", `{"b":1}`+"\n"+record)
	equal(t, "columns", columnsOf(mixed), "a bigint, b bigint")
	equal(t, "options", optionsOf(mixed), "")
	wantWarnings(t, mixed, "cannot read both")
}

func TestCheckJSON(t *testing.T) {
	table := infer("t.json", `{"a":1,"b":2}`)
	must(t, table.Check(memoryFile("u.json", `{"a":"other type"}`)))
	wantError(t, table.Check(memoryFile("u.json", `{"a":1,"c":2}`)), ErrOtherColumns, "adds c")
	wantError(t, table.Check(memoryFile("u.json", "{\"a\":1}\n{\"a\"")), ErrUnreadable, "line 2")
}
