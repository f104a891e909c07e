package tests

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// footprint is what a daemon holds when it is at rest.
type footprint struct{ goroutines, descriptors, watches, inodes, heapKiB int }

// liveHeap is read straight after the collection. A metric would add the garbage of writing the profile.
var liveHeap = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

func (l *lake) footprint() footprint {
	time.Sleep(1200 * time.Millisecond) // for the directories' workers to end
	var profile string
	for range 2 { // the second collection empties the pools
		_, profile = l.get(l.operations().Pprof, "/debug/pprof/heap?gc=1&debug=1")
	}
	heap, err := strconv.Atoi(liveHeap.FindStringSubmatch(profile)[1])
	must(l.T, err)
	status := l.status()
	return footprint{
		goroutines: int(l.metric("go_goroutines")), descriptors: int(l.metric("process_open_fds")),
		watches: status.Watches, inodes: status.Kernel.Inodes, heapKiB: heap >> 10,
	}
}

// wantFlat compares the least of the last third of the samples with the most of the first third. A leak lifts them all, and noise does not.
func wantFlat(t *testing.T, samples []footprint) {
	third := max(1, len(samples)/3)
	for _, figure := range []struct {
		name  string
		slack int
		of    func(footprint) int
	}{
		{"goroutines", 10, func(f footprint) int { return f.goroutines }},
		{"descriptors", 4, func(f footprint) int { return f.descriptors }},
		{"watches", 60, func(f footprint) int { return f.watches }},
		{"inodes", 500, func(f footprint) int { return f.inodes }},
		{"KiB of heap", 2 << 10, func(f footprint) int { return f.heapKiB }},
	} {
		var values []int
		for _, sample := range samples {
			values = append(values, figure.of(sample))
		}
		if slices.Min(values[len(values)-third:]) > slices.Max(values[:third])+figure.slack {
			t.Errorf("the %s grew: %v", figure.name, values)
		}
	}
}
