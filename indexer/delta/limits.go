package delta

import "fmt"

// maxActionBytes has room for the widest schema. An action is held whole while it is decoded.
var maxActionBytes int64 = 64 << 20

const (
	maxJSONBytes = 16 << 30
	// maxActions is for one commit, or for all the files of one checkpoint, whose rows may compress to nothing.
	maxActions = 100_000_000
)

var (
	errLargeFile   = fmt.Errorf("it is over %d GiB", maxJSONBytes>>30)
	errManyActions = fmt.Errorf("it has over %d million actions", maxActions/1_000_000)
)
