package config

import "fmt"

// Finding a key's line reads the whole config file, and each catalog looks through all of Spark's keys.
const (
	maxFileSize  = 256 << 10
	maxKeys      = 2000
	maxSparkKeys = 10_000
	maxCatalogs  = 1000
)

var errManyCatalogs = fmt.Errorf("there are over %d catalogs; divide them among several mounts", maxCatalogs)

func errManyKeys(file string, most int) error {
	return fmt.Errorf("%s: it has over %d keys; see that it is the right file", file, most)
}
