package config

import (
	"strings"
	"testing"
)

func TestAddressesAreOnLoopbackUnlessAHostIsGiven(t *testing.T) {
	for given, want := range map[any]string{
		"9100": "127.0.0.1:9100", ":9100": "127.0.0.1:9100", int64(0): "127.0.0.1:0", " 9100 ": "127.0.0.1:9100",
		"0.0.0.0:9100": "0.0.0.0:9100", "[::]:9100": "[::]:9100", "node-1.example.com:80": "node-1.example.com:80",
		"": "", "Off": "", false: "",
	} {
		if got, err := parseListen(entry{value: given}); got != want || err != nil {
			t.Errorf("%v is %q, %v; want %q", given, got, err, want)
		}
	}
	for _, given := range []any{true, 9100.0, "localhost", "localhost:", ":", "65536", "-1", "::1", "*:9100", "http://localhost:9100", ":http", " "} {
		if got, err := parseListen(entry{value: given}); err == nil || !strings.Contains(err.Error(), "write a port") {
			t.Errorf("%v is %q, %v", given, got, err)
		}
	}
}
