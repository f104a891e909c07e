package fs

// maxMisses bounds the missing names that are remembered for one directory.
const maxMisses = 1024

// rememberMiss records that the kernel keeps a name as missing. f.mu is held, as for all here.
func (f *filesystem) rememberMiss(parent *node, name string) {
	d := parent.dir
	if len(d.misses) >= maxMisses {
		f.takeMisses(parent)
	}
	if d.misses == nil {
		d.misses = map[string]struct{}{}
	}
	f.misses -= len(d.misses)
	d.misses[name] = struct{}{}
	f.misses += len(d.misses)
}

// forgetMiss reports whether the name was a miss.
func (f *filesystem) forgetMiss(d *directory, name string) bool {
	_, was := d.misses[name]
	if was {
		delete(d.misses, name)
		f.misses--
	}
	return was
}

// takeMisses takes all of a directory's back from the kernel.
func (f *filesystem) takeMisses(n *node) {
	if len(n.dir.misses) == 0 {
		return
	}
	for name := range n.dir.misses {
		f.notify(n, notice{name: name})
	}
	f.misses -= len(n.dir.misses)
	n.dir.misses = nil
	f.markDirty(n) // which lets go of what those lookups read
}
