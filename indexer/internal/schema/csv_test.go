package schema

import (
	"strings"
	"testing"
)

func encode(t *testing.T, name, text string) string {
	t.Helper()
	encoded, err := encodings[name].NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const plain, columns, header = "id,café\n1,a\n2,b\n", "id int, café string", "header=true"
	with := func(old, replacement string) string { return strings.ReplaceAll(plain, old, replacement) }
	testInference(t, "t.csv", []inference{
		{"plain", plain, columns, header, ""},
		{"byte-order mark", "\ufeff" + plain, columns, header, ""},
		{"CRLF", with("\n", "\r\n"), columns, header, ""},
		{"CR", with("\n", "\r"), columns, header, ""},
		{"no last newline", strings.TrimSpace(plain), columns, header, ""},
		{"blank lines", "\n\n" + plain + ",\n", columns, header, ""},
		{"stray zero", with("b", "b\x00"), columns, header, ""},
		{"semicolons", with(",", ";"), columns, header + " sep=;", ""},
		{"tabs", with(",", "\t"), columns, header + " sep=\t", ""},
		{"bars", with(",", "|"), columns, header + " sep=|", ""},
		{"UTF-16", encode(t, encodingUTF16, plain), columns, "encoding=UTF-16 header=true multiLine=true", ""},
		{"UTF-16 unmarked", encode(t, encodingUTF16LE, plain), columns, "encoding=UTF-16LE header=true multiLine=true", ""},
		{"Latin-1", encode(t, encodingLatin1, plain), columns, "encoding=ISO-8859-1 header=true", "is a guess"},
		{"Windows", encode(t, encodingWindows, "id,€\n1,a\n"), "id int, € string", "encoding=windows-1252 header=true", "javaCharsets"},
		{"Excel's separator line", "sep=;\n" + with(",", ";"), columns, header + " sep=;", "starts on line 2"},
		{"title", "Report\n\n" + plain, columns, header, "starts on line 3"},
		{"padded title", "Report,\n,\n" + plain, columns, header, "starts on line 3"},
		{"merged cells", "Who,,What,\na,b,c,d\n1,2,3,4\n", "a int, b int, c int, d int", header, "starts on line 2"},
		{"comments", "# made, as ever, by hand\n" + plain, columns, "comment=# header=true", ""},
		{"spaces", "a, b, c\n1, \"x, y\", 3 \n", "a int, b string, c int", header + " ignoreLeadingWhiteSpace=true ignoreTrailingWhiteSpace=true", ""},
		{"odd names", "a,A,\n1,2,3\n", "a0 int, A1 int, _c2 int", header, ""},
		{"ragged", plain + "3,c,d\n", columns, header, "line 4 has 3 fields but line 1 has 2"},
		{"one column", "name\nx\ny, z\nw\n", "name string", header, "a header is a guess | line 3 has 2 fields"},
		{"only blank lines", "\n\n", "", "", "has a row"},
	})
}

func TestCSVQuotesAndSeparators(t *testing.T) {
	const columns = "id int, v string"
	testInference(t, "t.csv", []inference{
		{"newline", "id,v\n1,\"a\nb\"\n", columns, "header=true multiLine=true", ""},
		{"doubled", "id,v\n1,\"a \"\"b\"\", c\"\n", columns, `escape=" header=true`, ""},
		{"Spark's backslashes", "id,v\n1,\"a \\\"b\\\", c\"\n", columns, "header=true", ""},
		{"Windows path", "id,v\n1,\"C:\\\"\n2,x\n", columns, `escape=" header=true`, ""},
		{"inches", "id,v\n1,3.5\" disk\n2,x\n", columns, `escape=" header=true`, ""},
		{"unclosed", "id,v\n1,\"a\n2,b\n", columns, "header=true multiLine=true", "line 2 does not end"},
		{"bars in values", "id,v\n1,a|b\n2,c|d\n", columns, "header=true", ""},
		{"two fit", "1,a|b\n2,c|d\n", "_c0 int, _c1 string", "header=false", "since '|' fits too"},
		{"Hive", "1\x01a,b,c\x01\\N\n2\x01d\x013\n", "_c0 int, _c1 string, _c2 int", "header=false nullValue=\\N sep=\x01", ""},
	})
}

func TestCSVTypes(t *testing.T) {
	for _, c := range []struct{ first, second, typ, warning string }{
		{"1", "", "int", ""},
		{"1", "2147483648", "bigint", ""},
		{"1", "-2.5e3", "double", ""},
		{"NaN", "0.5", "double", ""},
		{"TRUE", "false", "boolean", ""},
		{"2026-01-31", "2026-02-01", "date", ""},
		{"2026-01-31", "2026-02-01T10:00:00.5Z", "timestamp", ""},
		{"2026-02-30", "2026-02-31", "string", ""},
		{"007", "12", "string", ""},
		{"+4930123456", "12", "string", ""},
		{"12345678901234567890", "1", "string", ""},
		{"", "", "string", ""},
		{"1,5", "2", "string", `"1,5" (t.csv, line 2) depends on the country`},
		{"1.234", "12", "string", "may separate thousands"},
		{"1.234", "1.5", "double", ""},
		{"01/02/2026", "03/04/2026", "string", "depends on the country"},
		{"1", "NA", "string", "leave a missing value empty"},
		{"1", "2026-01-01", "string", "mixes"},
	} {
		data := "id;v\n1;" + c.first + "\n2;" + c.second + "\n"
		testInference(t, "t.csv", []inference{{c.first + " " + c.second, data, "id int, v " + c.typ, "header=true sep=;", c.warning}})
	}
	wantWarnings(t, infer("t.csv", "id,v\n1,1\n2,2\nTotal,3\n"), `"Total" (t.csv, line 4)`)
}

func TestCSVHeader(t *testing.T) {
	const named, unnamed = "a string, b string", "_c0 string, _c1 string"
	for _, c := range []struct {
		name     string
		files    []string
		columns  string
		warnings []string
	}{
		{"numbers first", []string{"t.csv", "1,a\n2,b\n"}, "_c0 int, _c1 string", nil},
		{"sparse first row", []string{"t.csv", "a,\nb,1\nc,2\n"}, "_c0 string, _c1 int", []string{"data is a guess"}},
		{"years", []string{"t.csv", "a,2025,2026\nx,1,2\n"}, "a string, 2025 int, 2026 int", []string{"a header is a guess"}},
		{"all text", []string{"t.csv", "a,b\nc,d\n"}, named, []string{"a header is a guess"}},
		{"all text from Spark", []string{"part-0.csv", "a,b\nc,d\n"}, unnamed, []string{"data is a guess"}},
		{"first row recurs", []string{"t.csv", "a,b\nc,b\n"}, unnamed, []string{"data is a guess"}},
		{"files start alike", []string{"part-0.csv", "a,b\nc,d\n", "part-1.csv", "a,b\ne,f\n"}, named, nil},
		{"files start differently", []string{"1.csv", "a,b\nc,d\n", "2.csv", "e,f\ng,h\n"}, unnamed, nil},
		{"header alone first", []string{"1.csv", "a,b\n", "2.csv", "a,b\n1,x\n", "3.csv", "a,b\n1.5,y\n"}, "a double, b string", nil},
		{"one file differs", []string{"1.csv", "a,b\n1,x\n", "2.csv", "a,c\nx,x\n"}, "a int, b string", []string{"2.csv: differs"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			table := infer(c.files...)
			equal(t, "columns", columnsOf(table), c.columns)
			wantWarnings(t, table, c.warnings...)
		})
	}
}

func TestCSVSampleCutAnywhereInARow(t *testing.T) {
	line := `"` + strings.Repeat("é", 1000) + `",2026-01-01` + "\n"
	rows := strings.Repeat(line, sampleBytes/len(line)+2)
	// Each longer first value moves the cut back by a byte, through the date and into the quotes.
	padding := (sampleBytes - len("v,day\n,2026-01-01\n")) % len(line)
	for shift := range 16 {
		table := infer("t.csv", "v,day\n"+strings.Repeat("x", padding+shift)+",2026-01-01\n"+rows)
		equal(t, "columns", columnsOf(table), "v string, day date")
		equal(t, "options", optionsOf(table), "header=true")
		wantWarnings(t, table)
	}
}

func TestCSVFilesInTwoEncodings(t *testing.T) {
	table := infer("1.csv", "a,b\n1,x\n", "2.csv", "a,b\n1,é\n", "3.csv", "a,b\n1,\xe9\n")
	wantWarnings(t, table, "3.csv is ISO-8859-1 but 2.csv is UTF-8")
}

func TestCheckCSV(t *testing.T) {
	named, unnamed := infer("t.csv", "a,b\n1,2\n"), infer("t.csv", "1,2\n3,4\n")
	must(t, named.Check(memoryFile("u.csv", "A,B\nother,types\n")))
	must(t, unnamed.Check(memoryFile("000001_0", "5,6\n")))
	for _, c := range []struct {
		table      Table
		data, want string
	}{
		{named, "a,c\n1,2\n", "lacks b; adds c"},
		{named, "b,a\n1,2\n", "in the order b, a"},
		{named, "a;b\n1;2\n", "its separator is ';', not ','"},
		{named, "1,2\n3,4\n", "no header"},
		{unnamed, "a,b\n1,2\n", "has a header"},
		{unnamed, "1,2,3\n", "3 columns, not 2"},
	} {
		wantError(t, c.table.Check(memoryFile("u.csv", c.data)), ErrOtherColumns, c.want)
	}
}
