package tests

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"
)

const crashSetUp = `mkdir -p n/t/p=1 n/t/p=2 n/e gone/t $WH/found; cd n
	echo 1 | tee t/p=1/{f,.f.crc,g,_h} t/p=2/_left ../gone/t/{f,g} $WH/found/f; mkdir t@v ../gone/t@v; touch e/_SUCCESS
	catfs alter n.t --property k=v; catfs alter . --property k=v; catfs alter gone.t --property k=v
	catfs create n.k --partition-columns 'a int' --track-partitions; mkdir -p k/a=1 k/a=2 k/_temporary/a=3 $WH/n.db/k/a=4; echo 1 > k/a=1/f
	rm -r ../gone`

// crashState is all that a user can see: through the mount, and on disk outside .catfs.
const crashState = `export LC_ALL=C; shopt -s nullglob; find . -type f -exec grep -H . {} + | sort; find . | sort
	for table in */*/; do grep -v '^#' $table.meta/table.toml; for tag in $(cut -f1 $table.meta/versions.tsv | tail -n +2); do grep -r . $table../$tag | sort; done; done
	grep -h '^k' */.meta/namespace.toml || true; catfs check >/dev/null; cd $WH; find . -path ./.catfs -prune -o -print | sort`

var unpublished = regexp.MustCompile(`( \| )?unpublished:\S+`)

func TestAKilledDaemonLeavesEachChangeWholeOrAbsent(t *testing.T) {
	crashing, err := build(t.TempDir(), "-tags", "crashpoints")
	must(t, err)
	usual := binary
	binary = crashing
	t.Cleanup(func() { binary = usual })
	template := newLake(t).mount()
	template.sh(crashSetUp)
	template.ok("unmount", template.point)
	template.eventually("the daemon to clear up", func() bool { return isDead(template.daemon.Process.Pid) })

	for name, change := range map[string]string{
		"create a namespace":      "catfs create m --namespace --property k=v",
		"create a table":          "catfs create n.u --format csv",
		"alter and rename":        "catfs alter n.t --property k=w --rename default.u",
		"save a definition":       "sed -i s/v/w/ n/t/.meta/table.toml",
		"rename a namespace":      "mv n m",
		"rmdir a table":           "rmdir n/e",
		"rmdir a partition":       "rmdir n/t/p=2",
		"drop with cascade":       "catfs drop n --cascade",
		"remove a file":           "rm n/t/p=1/f",
		"remove a first file":     "rm default/found/f",
		"replace a file":          "echo 2 | dd of=n/t/p=1/f",
		"rename over a file":      "mv n/t/p=1/f n/t/p=1/g",
		"rename over a directory": "mv -T n/t/p=1 n/t/p=2",
		"tag":                     "mkdir n/t@w",
		"drop a tag":              "rmdir n/t@v",
		"add a partition":         "mkdir n/k/a=5",
		"commit a partition":      "mv n/k/_temporary/a=3 n/k/",
		"rename a partition":      "mv n/k/a=1 n/k/a=6",
		"drop a partition":        "rmdir n/k/a=2",
		"repair":                  "catfs repair n.k",
		"restore":                 "catfs restore gone",
		"empty the trash":         "catfs trash empty",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, _ := crashAt(t, template, "true", 0)
			after, _ := crashAt(t, template, change, 0)
			if before == after {
				t.Fatal("the change changes nothing")
			}
			for point, crashed := 1, true; crashed; point++ {
				var state string
				if state, crashed = crashAt(t, template, change, point); state != after && (state != before || !crashed) {
					t.Fatalf("after point %d:\n%s\nbefore:\n%s\nafter:\n%s", point, state, before, after)
				}
				if !crashed && point < 3 {
					t.Fatal("the change has no steps")
				}
			}
		})
	}
}

func isDead(pid int) bool { return unix.Kill(pid, 0) != nil }

// crashAt makes a change in a copy of a warehouse, with the daemon killed at a point.
// It returns what the next mount shows, and whether the change was cut short.
func crashAt(t *testing.T, template *lake, change string, point int) (state string, cutShort bool) {
	l := newLake(t)
	must(t, exec.CommandContext(l.ctx, "cp", "-aT", template.warehouse, l.warehouse).Run())
	mount := l.command("mount", l.warehouse, l.point)
	mount.Env = append(mount.Env, fmt.Sprint("CATFS_CRASH_AT=", point))
	if r := l.runCommand(mount); r.code != 0 {
		t.Fatal(r)
	}
	pid := l.status().PID
	if cutShort = l.runCommand(l.shell(change)).code != 0; !cutShort {
		if daemon, err := os.FindProcess(pid); err == nil {
			_ = daemon.Kill() // what was acknowledged must need no clean exit
		}
	}
	l.ok("unmount", "--force", l.point)
	l.ok("mount", l.warehouse, l.point)
	defer l.ok("unmount", "--force", l.point)
	return l.sh(crashState) + "\n" + unpublished.ReplaceAllString(l.trashed(), ""), cutShort
}

func TestWhatWasBeingWrittenWhenTheDaemonDiedIsInTheTrash(t *testing.T) {
	l := newLake(t).add("t/")
	l.ok("mount", l.warehouse, l.point)
	file, err := os.Create(l.table("t/f"))
	must(t, err)
	_, err = file.WriteString("half")
	must(t, err)
	daemon, err := os.FindProcess(l.status().PID)
	must(t, err)
	must(t, daemon.Kill())
	l.eventually("the daemon to die", func() bool { return l.run("status").code != 0 })
	if file.Close() == nil {
		t.Error("the close succeeded")
	}
	l.mount("trash.retention=1h").wantTrash("unpublished:default/t/f")
	l.wantNames(l.table("t"))
}

func TestSyncUndoesWhatAnotherMountLeftHalfDone(t *testing.T) {
	l := newLake(t).add("t/f").mount()
	l.sh("mkdir n")
	l.ok("sync")
	l.sh(`cd "` + l.warehouse + `"; mv t/f t/g; printf '99 move %s "../t/f" "../t/g"\n' "$(stat -c %i t/g)" > .catfs/journal/current`)
	l.ok("sync")
	l.wantFiles("t", "f")

	l.sh(`printf '99 mkdir 0 "../t/%0300d" "../t/%0300d"\n' 0 0 > "` + l.warehouse + `/.catfs/journal/current"`)
	l.fails(1, "could not be undone", "sync")
}
