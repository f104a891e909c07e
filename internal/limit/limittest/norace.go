//go:build !race

package limittest

const raceBytes, raceTime = 1, 1
