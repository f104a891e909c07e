package early

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbage is how much may gather between collections, unless that is under leastPercent of the live heap.
	garbage      = 128 << 20
	leastPercent = 30
)

// paceCollector keeps a large cache from doubling the process, as Go's default would. It runs again after each collection.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, 100*garbage/max(garbage, live[0].Value.Uint64()))))
	runtime.AddCleanup(new([32]byte), paceCollector, struct{}{})
}

func startPacing() {
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
}
