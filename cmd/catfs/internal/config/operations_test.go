package config

import (
	"slices"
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

// A key that is added to [cache] or [mount] must either be listed in KeepFixed, or be applied by a reload.
func TestEverySettingOfTheCacheAndTheKernelIsFixed(t *testing.T) {
	running, next := defaults(), Config{}
	running.Cache.Dir = "/cache"
	keys := next.KeepFixed(&running)
	if next.Cache != running.Cache || next.Mount != running.Mount {
		t.Errorf("%+v and %+v are not as they were", next.Cache, next.Mount)
	}
	for _, key := range keysOf(newBuilder().settings()) {
		if isFixed := strings.HasPrefix(key, "cache.") || strings.HasPrefix(key, "mount."); isFixed != slices.Contains(keys, key) {
			t.Errorf("%s is not named rightly in %q", key, keys)
		}
	}
}
