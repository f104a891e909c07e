package control

// Reloaded is what `catfs reload --json` prints. Its keys are part of catfs's interface.
type Reloaded struct {
	// Added, Changed and Removed are names of catalogs.
	Added        []string `json:"added"`
	Changed      []string `json:"changed"`
	Removed      []string `json:"removed"`
	NeedsRemount []string `json:"needs_remount"`
	Warnings     []string `json:"warnings"`
}

// ReloadStatus counts a mount's reloads.
type ReloadStatus struct {
	Succeeded uint64 `json:"succeeded"`
	Failed    uint64 `json:"failed"`
	// Error says why the last one was refused, if it was.
	Error string `json:"error"`
	// NeedsRemount has the keys whose values in the config are not those in effect.
	NeedsRemount []string `json:"needs_remount"`
}
