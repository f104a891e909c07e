package daemon

import (
	"strings"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/internal/output"
)

// tellSystemd reports a state, and the line that `systemctl status` shows. Without $NOTIFY_SOCKET it does nothing.
func (d *Daemon) tellSystemd(status string, states ...string) {
	if launch.IsChild() { // the socket is that of whatever service ran the command
		return
	}
	if _, err := systemd.SdNotify(false, strings.Join(append(states, "STATUS="+output.Printable(status)), "\n")); err != nil {
		d.log.Logger().Warn("systemd cannot be told of the mount's state: " + err.Error())
	}
}

func (d *Daemon) tellReady(status string) { d.tellSystemd(status, systemd.SdNotifyReady) }

func (d *Daemon) tellReloading() {
	d.tellSystemd("Reloading", systemd.SdNotifyReloading, systemd.SdNotifyMonotonicUsec())
}

func (d *Daemon) tellStopping() { d.tellSystemd("Unmounting", systemd.SdNotifyStopping) }
