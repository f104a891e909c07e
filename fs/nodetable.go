package fs

// nodeTable finds a node by its id. A map would do, but filling one is a tenth
// of the server's share of a first walk. An id is a slot and the count of that
// slot's earlier uses, so the kernel never sees one id for two nodes.
type nodeTable struct {
	slots []*node  // slot 0 is unused, so the first node gets the root's id
	freed []uint64 // the next id of each empty slot
	// lasting counts the nodes that are not volatile, and dirs the directories among those.
	lasting, dirs int
	removed       uint64
}

const slotBits = 32

func (t *nodeTable) get(id uint64) *node {
	if slot := int(uint32(id)); slot < len(t.slots) && t.slots[slot] != nil && t.slots[slot].id == id {
		return t.slots[slot]
	}
	return nil
}

// add gives n its id.
func (t *nodeTable) add(n *node) {
	if t.slots == nil {
		t.slots = []*node{nil}
	}
	if last := len(t.freed) - 1; last >= 0 {
		n.id, t.freed = t.freed[last], t.freed[:last]
		t.slots[uint32(n.id)] = n
	} else {
		n.id, t.slots = uint64(len(t.slots)), append(t.slots, n)
	}
	t.count(n, 1)
}

func (t *nodeTable) remove(n *node) {
	t.slots[uint32(n.id)], t.freed = nil, append(t.freed, n.id+1<<slotBits)
	t.count(n, -1)
	t.removed++
}

func (t *nodeTable) count(n *node, step int) {
	if n.volatile {
		return
	}
	if t.lasting += step; n.dir != nil {
		t.dirs += step
	}
}
