package tests

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"syscall"
	"testing"
)

// ownMachine is a shell's start in a mount namespace with its own /run, /var/log, /usr/local/bin and helpers. The
// helper of $LINK is installed, and libfuse's. Whatever is still mounted at the end is unmounted, which ends its daemon.
const ownMachine = `
mount --make-rprivate /
sbin=$(realpath /sbin); mkdir sbin; cp -L /sbin/mount.fuse sbin/
[ -z "$LINK" ] || ln -s "$CATFS" "sbin/$LINK"
mount --bind sbin "$sbin"
for dir in /run /var/log /usr/local/bin; do mount -t tmpfs none $dir; done
ln -s "$CATFS" /usr/local/bin/catfs
umount -lca -t fuse.catfs 2>/dev/null || true # other tests' mounts, which this would keep alive
trap 'umount -lca -t fuse.catfs 2>/dev/null || true' EXIT
catfs() { env -i "$CATFS" "$@"; }
fails() { "${@:2}" 2>&1 && echo "no failure" || [ $? = "$1" ] || echo "another exit code"; }
gone() { while [ -e "$1" ]; do sleep 0.01; done; }
`

// underMount runs a script that uses mount(8), and returns its output with the lake's directory left out.
func (l *lake) underMount(link, fstab, script string) string {
	l.Helper()
	if _, err := os.Stat("/sbin/mount.fuse"); err != nil {
		lacks(l.T, "libfuse's mount.fuse")
	}
	l.write("../fstab", []byte(strings.ReplaceAll(fstab, "$D", l.dir)+"\n"))
	must(l.T, os.MkdirAll(l.point, 0o755))
	shell := exec.CommandContext(l.ctx, "bash", "-euo", "pipefail", "-c", ownMachine+script)
	shell.Dir, shell.Env = l.dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "CATFS=" + binary, "LINK=" + link, "D=" + l.dir, "CATFS_CONFIG=/nowhere.toml"}
	if shell.SysProcAttr = (&syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS}); !isPrivileged() {
		shell.SysProcAttr = inUserNamespace(l.T)
	}
	r := l.runCommand(shell)
	if r.code != 0 || strings.Contains(r.stdout, "no failure") || strings.Contains(r.stdout, "another exit code") {
		l.Fatalf("%+v", r)
	}
	return strings.ReplaceAll(r.stdout+r.stderr, l.dir, "")
}

const helperLink = "mount.fuse.catfs"

func TestALineOfFstab(t *testing.T) {
	for name, link := range map[string]string{"its own helper": helperLink, "libfuse's": ""} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t).add("t/f", "../a b,c/u/g", "../second/")
			l.write("../lake.toml", []byte(`catalog.more.warehouse = "a b,c"`+"\n"+`warehouse = "wh"`))
			got := l.underMount(link, `
$D/a\040b,c $D/mnt fuse.catfs defaults,ro,noexec,nofail,_netdev,noatime,x-systemd.requires=a.mount,comment=x,cache.ttl=7s,allowed_roots="/usr,/var" 0 0
$D/lake.toml $D/second fuse.catfs allow_other 0 0
$D/nowhere $D/third fuse.catfs noauto 0 0`, `
mount -T fstab -a; mount -T fstab -a
findmnt -rn -t fuse.catfs -o SOURCE,VFS-OPTIONS | grep -F "$D" | sort
ls mnt/spark_catalog/default/u second/more/default/u | grep -c g$
catfs status mnt --json | grep -o '"ttl_seconds": 7'
catfs status second | grep access
socket=$(catfs status mnt --json | grep -o '/run/catfs-[0-9]*')
umount mnt; gone "$socket"
cat /var/log/catfs/*-mnt.log | grep -o 'msg=[a-z]*'
mount -T fstab "$D/mnt"; catfs unmount mnt; catfs unmount second; ls mnt second | wc -w`)
			want := `/a\x20b,c ro,nosuid,nodev,noexec,noatime
/lake.toml rw,nosuid,nodev,noatime
2
"ttl_seconds": 7
access       read and write, for all users
msg=mounted
msg=unmounted
2
`
			if got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestTheFlagsAndRefusalsOfMount(t *testing.T) {
	l := newLake(t).add("t/f")
	l.write("../bad.toml", []byte("[cache]\nmax_sise = 1\n"))
	l.write("../conf/spark-defaults.conf", []byte("spark.sql.warehouse.dir "+l.warehouse+"\n"))
	got := l.underMount(helperLink, "", `
m() { mount -t fuse.catfs "$@"; }
fails 1 m wh mnt -o rx
fails 1 m wh mnt -o uid=1000
fails 1 m wh mnt -o cache.tll=1m
fails 1 m none mnt
fails 1 m bad.toml mnt -o config=other.toml
fails 32 m bad.toml mnt
fails 32 /sbin/mount.fuse.catfs bad.toml mnt -f
fails 32 m nowhere mnt
fails 32 m wh mnt -o setuid=no-such-user
/sbin/mount.fuse.catfs wh mnt -f -n; m -f wh mnt; echo "after a fake: $(ls mnt | wc -l)"
m -s -n -v wh mnt -o rx
m wh mnt
fails 32 m wh mnt -o ro
fails 1 mount -o remount mnt
kill -9 $(catfs status mnt | grep -oP '^process +\K\d+'); while stat -f mnt >/dev/null 2>&1; do sleep 0.01; done
m wh mnt; echo "after a crash: $(ls mnt/spark_catalog/default)"; umount mnt
m none mnt -o spark_conf=conf; echo "from Spark: $(ls mnt/spark_catalog/default)"`)
	l.wantText(got, "catfs: -o rx is not supported: the options are ro,", "-o uid is not supported: files keep", "-o cache.tll: unknown key; the nearest known one is cache.ttl",
		"the source none names nothing", "keep one of them", "bad.toml:2: cache.max_sise", "nowhere (from the command line) does not exist", "setuid=no-such-user",
		"after a fake: 0", "warning: -o rx", "Mounted /wh as /mnt/spark_catalog", "/wh is already mounted at /mnt", "/mnt is in use", "run `catfs reload`",
		"after a crash: t", "from Spark: t")
}

// The daemons stop before they mount, as not every machine lets a user open /dev/fuse.
func TestAsRootMountRunsTheDaemonAsAnotherUser(t *testing.T) {
	if !isPrivileged() {
		lacks(t, "root")
	}
	l := newLake(t)
	l.write("../home.toml", []byte(`warehouse = "~/missing"`))
	nobody, err := user.Lookup("nobody")
	must(t, err)
	got := l.underMount(helperLink, "", `
cp "$CATFS" /run/catfs; ln -sf /run/catfs sbin/$LINK; chmod 755 .; chmod 750 wh
fails 32 mount -t fuse.catfs wh mnt -o setuid=nobody
fails 32 mount -t fuse.catfs home.toml mnt -o setuid=nobody`)
	l.wantText(got, "open /wh: permission denied", "the warehouse "+nobody.HomeDir+"/missing")
}

func TestSecretsInMountOptionsAreHidden(t *testing.T) {
	l := newLake(t)
	for _, options := range []string{"catalog.r.password=a,hunter2", "catalog.r.header.X:hunter2"} {
		r := l.runCommand(l.command("mount", l.warehouse, l.point, "-o", options))
		if r.code != 2 {
			t.Errorf("%+v", r)
		}
		l.wantNoSecret("hunter2", nil, r.stderr)
	}
	l.mountWith("-o", "catalog.r.type=iceberg,catalog.r.catalog_type=rest,catalog.r.uri=http://127.0.0.1:1,catalog.r.header.X=hunter2",
		"--options=catalog.r.header.Y=hunter2")
	l.wantNoSecret("hunter2", nil, l.read(fmt.Sprintf("/proc/%d/cmdline", l.daemon.Process.Pid)))
}
