package config

import "fmt"

// Each catalog looks through all the keys, so both are bounded.
const (
	maxFileSize = 4 << 20
	maxKeys     = 10_000
	maxCatalogs = 1000
)

var (
	errManyKeys     = fmt.Errorf("it has over %d keys; see that it is the right file", maxKeys)
	errManyCatalogs = fmt.Errorf("there are over %d catalogs; divide them among several mounts", maxCatalogs)
)
