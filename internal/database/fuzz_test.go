package database

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzAddress checks that any database, user and password come back from a URL, and that what else is taken names hosts and ports.
func FuzzAddress(f *testing.F) {
	f.Add("//u:p%40@[::1]:5,h.invalid/d?ssl&a=b", "my db/1", "p@ss:w/rd?&")
	f.Fuzz(func(t *testing.T, text, database, password string) {
		if a, err := parseAddress(text, "1", url.QueryUnescape); err != nil && err != errMalformed { //nolint:errorlint // any other text might show a password
			t.Error(err)
		} else if err == nil && (len(a.hosts) == 0 || len(a.hosts) != len(a.ports) || strings.ContainsAny(strings.Join(a.endpoints(), ""), "@/?= ")) {
			t.Errorf("it names %q", a.endpoints())
		}
		escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
		written := "//" + escape(database) + ":" + escape(password) + "@h.invalid/" + escape(database)
		a, err := parseAddress(written, "1", url.QueryUnescape)
		if err != nil || a.database != database || a.properties.take("user") != database || a.properties.take("password") != password || a.endpoints()[0] != "h.invalid:1" {
			t.Errorf("%s is read as %+v, %v", written, a, err)
		}
	})
}
