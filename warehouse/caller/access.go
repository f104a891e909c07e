package caller

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/catfs/catfs/warehouse"
)

// Require fails unless a path's own mode and ACL give the caller some access: unix.R_OK, W_OK and X_OK.
func (c *Caller) Require(path string, access uint32) error {
	if c.IsTrusted() {
		return nil
	}
	info, err := warehouse.Stat(path)
	if err != nil {
		return err
	}
	acl, err := warehouse.ReadACL(path, warehouse.AccessACL)
	if err != nil {
		return err
	}
	if !c.isAllowed(info, acl, access) {
		return warehouse.Refuse(unix.EACCES, "user %d has no such access to %s, so has none through the mount: change its mode or owner", c.UID, path)
	}
	return nil
}

// The tags of an ACL's entries, as in acl(5).
const (
	namedUser  = 0x02
	ownerGroup = 0x04
	namedGroup = 0x08
)

// isAllowed follows acl(5). With an ACL, the mode's group bits are its mask.
func (c *Caller) isAllowed(info warehouse.Info, acl []byte, access uint32) bool {
	grants := func(bits uint32) bool { return bits&access == access }
	if c.UID == info.UID {
		return grants(info.Mode >> 6)
	}
	const header, entrySize = 4, 8
	mask := info.Mode >> 3
	if len(acl) < header {
		if c.isIn(info.GID) {
			return grants(mask)
		}
		return grants(info.Mode)
	}
	inGroup, granted := false, false
	for rest := acl[header:]; len(rest) >= entrySize; rest = rest[entrySize:] {
		tag, bits, id := binary.LittleEndian.Uint16(rest), uint32(binary.LittleEndian.Uint16(rest[2:])), binary.LittleEndian.Uint32(rest[4:])
		switch {
		case tag == namedUser && id == c.UID:
			return grants(bits & mask)
		case tag == ownerGroup && c.isIn(info.GID), tag == namedGroup && c.isIn(id):
			inGroup, granted = true, granted || grants(bits&mask)
		}
	}
	return granted || !inGroup && grants(info.Mode)
}

func (c *Caller) isIn(group uint32) bool {
	if c.GID == group {
		return true
	}
	c.Process()
	return slices.Contains(c.groups, group)
}
