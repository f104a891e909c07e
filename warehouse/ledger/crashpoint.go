//go:build !crashpoints

package ledger

// crashPoint marks a place between two steps of a change, where the crash test kills the process.
func crashPoint() {}
