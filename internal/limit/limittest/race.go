//go:build race

package limittest

// The race detector slows code down, and makes pools drop what they hold.
const raceBytes, raceTime = 16, 20
