package tests

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTwoMountsStayInStep(t *testing.T) {
	a := newLake(t).add("t/f").mountOutside()
	b := a.twin().mount("allowed_roots=" + a.outside())
	const state = `catfs sync; find . default/*@v 2>&1 | sort || true; cat */*/.meta/table.toml`
	for i, change := range []string{
		`catfs create n --namespace; catfs create n.e --location ` + a.outside() + `/e`, `catfs alter t --property k=v; echo x > default/t/g`,
		`mv n/e default/e; mkdir default/t@v`, `catfs create p --partition-columns 'a int' --track-partitions; mkdir default/p/a=1`,
		`rmdir default/p/a=1 default/e n`, `catfs restore .`,
	} {
		writer, reader := []*lake{a, b}[i%2], []*lake{b, a}[i%2]
		before := reader.sh(state)
		writer.sh(change)
		if after := reader.sh(state); after == before || after != writer.sh(state) {
			t.Errorf("after %s, the other mount shows %s", change, after)
		}
	}
}

func TestOfTwentyRacersExactlyOneWins(t *testing.T) {
	a := newLake(t).mount()
	mounts := []*lake{a, a.twin().mount()}
	for _, script := range []string{
		"mkdir n", "mkdir n/t", "catfs create n.c --format csv", "mkdir n/t/p=1", "set -C; /bin/echo x | dd of=n/t/p=1/f conv=excl", "mkdir n/t@v",
		"mv -T n/t/p=1 n/t/p=2", "mv -T n/t n/u", "mv -T n m", "rmdir m/u@v", "rm m/u/p=2/f", "rmdir m/u/p=2", "rmdir m/c", "catfs drop m.u", "rmdir m",
	} {
		var winners atomic.Int32
		var racers sync.WaitGroup
		start, release, err := os.Pipe()
		must(t, err)
		for i := range 20 {
			racer := mounts[i%2].shell("read || true; " + script)
			racer.Stdin = start
			must(t, racer.Start())
			racers.Go(func() {
				if racer.Wait() == nil {
					winners.Add(1)
				}
			})
		}
		_, _ = start.Close(), release.Close()
		if racers.Wait(); winners.Load() != 1 {
			t.Fatalf("%d won %q", winners.Load(), script)
		}
		for _, l := range mounts {
			l.ok("sync")
			l.ok("check")
		}
	}
}

const alice, bob, team = 40001, 40002, 40100

// newSharedLake is where other users can reach it, which the test's own temporary directory may not be.
func newSharedLake(t *testing.T) *lake {
	if !isPrivileged() {
		lacks(t, "root, to act as two users")
	}
	t.Setenv("TMPDIR", "/tmp")
	l := newLake(t).needs("setfacl")
	must(t, os.Chmod(l.dir, 0o755))
	must(t, os.WriteFile(l.dir+"/catfs", []byte(l.read(binary)), 0o755))
	return l
}

func as(user uint32, command *exec.Cmd, groups ...uint32) *exec.Cmd {
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user, Groups: groups}}
	return command
}

func TestAsRootOthersReadAndCommitAsTheFormatWouldLetThem(t *testing.T) {
	l := newSharedLake(t)
	l.commitDelta("log", 0, flatDelta, l.data("log", "a.parquet", "", 1))
	l.commitDelta("data", 0, flatDelta, l.data("data", "closed/a.parquet", l.vector("data/v", 0), 1, 2))
	l.write("../out/1.parquet", parquetFile(t, "id"))
	l.mayOverrideModes = true
	l.mountWith("--allow-other").sh(fmt.Sprintf(`catfs create ice --format iceberg; catfs append ice $OUT/1.parquet; cd $WH
		chown -R %d log data ice; chmod 700 log/_delta_log data/closed; chmod 777 . ice; catfs refresh default`, alice))
	for _, script := range []string{
		"ls default/log", "cat default/log/a.parquet", "ls default/log@v0", "cat default/log/.meta/versions.tsv", "cat default/data/*",
		"mkdir default/ice@t$RANDOM", "echo 'k'$RANDOM' = 1' | dd of=default/ice/.meta/table.toml oflag=append conv=notrunc",
	} {
		if l.runCommand(as(alice, l.shell(script))).code != 0 || l.runCommand(as(bob, l.shell(script))).code == 0 {
			t.Errorf("%s: it should work for alice, and not for bob\n%s", script, l.errorsLog())
		}
	}
	l.shows(`stat -c %u $WH/ice/metadata/* | sort -u`, fmt.Sprint(alice))
}

func TestAsRootOthersGetTheAccessThatTheyHaveInTheWarehouse(t *testing.T) {
	l := newSharedLake(t).add("own/f", "open/f", "acl/f", "acl/d/f", "shared/", "sticky/p=1/_f", "sticky/p=2/_d/f", "links/", "n.db/", "../out/closed/e/f", "../out/closed/f")
	setUp := exec.CommandContext(l.ctx, "bash", "-ec", fmt.Sprintf(`chown -R %[1]d own n.db ../out/closed; chmod 700 own ../out/closed; chmod -R a+w ../out/closed/e acl
		setfacl -m u:%[2]d:- acl/f acl/d; chgrp %[3]d shared; chmod 2775 shared; ln -s ../../out/closed/f links/f
		chmod 777 sticky sticky/p=2; chmod 1777 sticky/p=1; echo x > sticky/setid; chmod 6777 sticky/setid`, alice, bob, team))
	setUp.Dir = l.warehouse
	if r := l.runCommand(setUp); r.code != 0 {
		t.Fatal(r)
	}
	l.mayOverrideModes = true
	l.mountWith("--allow-other", "--conf", "allowed_roots="+l.outside())
	l.sh(`catfs create e --location $OUT/closed/e --property catfs.writable=true; mkdir default/{own,e,links}@v`)
	may := func(user uint32, script string, groups ...uint32) bool {
		return l.runCommand(as(user, l.shell(script), groups...)).code == 0
	}
	// Each is first done by one who may, so that the kernel has it all in its caches.
	for _, script := range []string{
		"ls default/own", "cat default/own/f", "cat default/own/.meta/table.json", "ls default/own@v", "cat default/own@v/f",
		"ls default/e", "stat default/e/f", "cat default/e/f", "cat default/e/.meta/files.tsv", "cat default/e@v/f", "cp default/open/f default/e/g",
		"cat default/links/f", "cat default/links@v/f", "cat default/acl/.meta/files.tsv", "touch default/acl/f", "cat default/acl/f", "ls default/acl/d", "stat default/acl/d/f", "touch default/acl/d/g", "cp default/open/f default/acl/f",
		"echo 'k'$RANDOM' = 1' | dd of=default/e/.meta/table.toml oflag=append conv=notrunc", "mkdir n/t$RANDOM",
	} {
		if !may(alice, script) || may(bob, script) {
			t.Errorf("%s: it should work for alice, and not for bob\n%s", script, l.errorsLog())
		}
	}
	before := l.sh(`find $WH $OUT -printf '%p %m %U\n'`)
	for _, script := range []string{
		"mkdir m", "mkdir default/t", "mv n m", "mv default/open default/x", "rmdir default/shared", "rm default/open/f", "echo > default/open/f", "chmod 777 default/open/f",
		"mkdir default/open@v", "rmdir default/own@v", "sed -i s/x/y/ default/open/.meta/table.toml", "touch default/shared/f", "cat ../.meta/errors.log",
		"rmdir default/sticky/p=1", "rmdir default/sticky/p=2",
		l.dir + "/catfs drop open", l.dir + "/catfs files own", "ls $WH/.catfs/tags/*/", "ls $WH/.catfs/trash/*/",
	} {
		if may(bob, script) {
			t.Errorf("bob may %s", script)
		}
	}
	l.shows(`find $WH $OUT -printf '%p %m %U\n'`, before)
	if !may(bob, "echo y >> default/sticky/setid") || l.sh(`stat -c %a $WH/sticky/setid`) != "777" {
		t.Error("bob's write should work, and clear set-user-id")
	}
	if !may(bob, "cat default/open/f; cd default/shared; mkdir p=1; echo x | tee p=1/f p=1/_g", team) {
		t.Error("bob may not write where his group may")
	}
	l.shows(`stat -c %u:%g $WH/shared/p=1{,/f,/_g} | uniq; stat -c %u $WH/n.db/*`, fmt.Sprint(bob, ":", team, " ", alice))
}

func TestAsRootAllowOtherNeedsItsSettingForAUser(t *testing.T) {
	l := newSharedLake(t).needs("setpriv", "unshare")
	must(t, os.Mkdir(l.point, 0o755))
	must(t, os.Chown(l.point, bob, bob))
	script := fmt.Sprintf(`[ ! -e /etc/fuse.conf ] || mount --bind /dev/null /etc/fuse.conf
		exec setpriv --reuid %d --regid %[1]d --clear-groups ./catfs mount -f --allow-other wh mnt`, bob)
	command := exec.CommandContext(l.ctx, "unshare", "-m", "sh", "-ec", script)
	command.Dir, command.Env = l.dir, []string{"PATH=" + os.Getenv("PATH")}
	if r := l.runCommand(command); r.code != 1 || !strings.Contains(r.stderr, "user_allow_other in /etc/fuse.conf") {
		t.Errorf("%+v", r)
	}
}

func TestAsRootARefusedHardLinkLeavesNoTag(t *testing.T) {
	l := newSharedLake(t).add("t/f", "t/g")
	setImmutable := func(flags int) error {
		file, err := os.Open(l.disk("t/g"))
		must(t, err)
		defer func() { _ = file.Close() }()
		const immutable = 0x10
		old, _ := unix.IoctlGetUint32(int(file.Fd()), unix.FS_IOC_GETFLAGS)
		return unix.IoctlSetPointerInt(int(file.Fd()), unix.FS_IOC_SETFLAGS, int(old)&^immutable|flags*immutable)
	}
	if err := setImmutable(1); err != nil {
		lacks(t, "immutable files: "+err.Error())
	}
	defer func() { must(t, setImmutable(0)) }()
	l.mount().refused(unix.Mkdir(l.table("t@v"), 0o755), unix.EPERM, "a hard link")
	l.shows(`test ! -e default/t@v; stat -c %h $WH/t/f`, "1")
}
