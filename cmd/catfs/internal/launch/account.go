package launch

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// Account says who a daemon runs as. The zero value is as the caller does.
type Account struct {
	// Env is added to the environment.
	Env        []string
	credential *syscall.Credential
}

// FindAccount returns the account of a daemon that mount(8) starts, for a user or with no name for the caller.
// mount takes HOME and PATH away, and one line of fstab must mean the same at boot as in a shell.
func FindAccount(name string) (Account, error) {
	account := Account{Env: []string{"CATFS_CONFIG=", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}}
	owner, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if name != "" {
		if owner, err = user.Lookup(name); err != nil {
			return account, fmt.Errorf("setuid=%s: %w: name a user of /etc/passwd", name, err)
		}
		if account.credential, err = credentialOf(owner); err != nil {
			return account, fmt.Errorf("setuid=%s: %w", name, err)
		}
	}
	if err == nil {
		account.Env = append(account.Env, "HOME="+owner.HomeDir)
	}
	if os.Geteuid() == 0 { // a login's directories go at logout, and under sudo they are another user's
		account.Env = append(account.Env, "XDG_RUNTIME_DIR=/run", "XDG_CACHE_HOME=", "XDG_STATE_HOME=")
	}
	return account, nil
}

// credentialOf is nil for the caller's own user.
func credentialOf(owner *user.User) (*syscall.Credential, error) {
	if owner.Uid == strconv.Itoa(os.Geteuid()) {
		return nil, nil
	}
	if os.Geteuid() != 0 {
		return nil, errors.New("only root can mount as another user: remove the option")
	}
	groups, err := owner.GroupIds()
	ids := make([]uint32, 0, 2+len(groups))
	for _, text := range append([]string{owner.Uid, owner.Gid}, groups...) {
		id, bad := strconv.ParseUint(text, 10, 32)
		ids, err = append(ids, uint32(id)), errors.Join(err, bad)
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, err
}
