//go:build dist

// Package packaging tests what `make dist` assembles, unpacked outside the checkout. `make test-dist` runs it.
package packaging

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// workbench runs scripts in a directory of its own. $TOP is the checkout.
type workbench struct {
	*testing.T
	dir string
}

// sh returns the output of a script that must succeed, as words with one space between.
func (w workbench) sh(script string) string {
	w.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	top, _ := filepath.Abs("..")
	command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.WaitDelay = w.dir, time.Second
	command.Env = append(os.Environ(), "TOP="+top, "LC_ALL=C", "PATH="+w.dir+"/root/usr/bin:"+os.Getenv("PATH"))
	output, err := command.CombinedOutput()
	if err != nil {
		w.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (w workbench) shows(script, want string) {
	w.Helper()
	if got := w.sh(script); got != want {
		w.Errorf("%s\ngave %q\nwant %q", script, got, want)
	}
}

func TestPackages(t *testing.T) {
	w := workbench{t, t.TempDir()}
	w.sh(`here=$PWD; cd "$TOP"; export COMPRESSION_LEVEL=1 SOURCE_DATE_EPOCH=1767225600
		(umask 077; TZ=Asia/Tokyo packaging/assemble "$here/again" "$CATFS_TEST_BINARY") & other=$!
		packaging/assemble "$here/dist" "$CATFS_TEST_BINARY"; wait $other
		cd "$here"; dpkg-deb -R dist/*.deb root; mkdir prefix; tar -xf dist/*.tar.gz -C prefix --strip-components=1`)
	for name, check := range map[string]func(workbench){
		"Checksums": checkSums, "Control": checkControl, "Archive": checkArchive, "Version": checkVersion,
		"ManPages": checkManPages, "Licences": checkLicences, "Units": checkUnits, "Demo": checkDemoAndCompletion,
	} {
		t.Run(name, func(t *testing.T) { check(workbench{t, w.dir}) })
	}
}

func checkSums(w workbench) {
	w.shows(`cmp {dist,again}/SHA256SUMS; cd dist; sha256sum -c SHA256SUMS | grep -c OK`, "2")
	w.sh(`cd root; md5sum --quiet -c DEBIAN/md5sums`)
}

func checkControl(w workbench) {
	w.shows(`dpkg-deb -f dist/*.deb Package Depends Conflicts`, "Package: catfs-lakehouse Depends: fuse3 Conflicts: catfs")
	w.shows(`dpkg-deb -f dist/*.deb Architecture`, w.sh(`go env GOARCH`))
	w.shows(`dpkg-deb -c dist/*.deb | awk '!/^l/ { print $1, $2 }' | sort -u`, "-rw-r--r-- root/root -rwxr-xr-x root/root drwxr-xr-x root/root")
	// A snapshot must not keep its release from being installed.
	w.sh(`dpkg --compare-versions "$(dpkg-deb -f dist/*.deb Version)" le "$(catfs version --json | jq -r '.version | split("-")[0]')"`)
}

func checkArchive(w workbench) {
	w.sh(`cmp prefix/bin/catfs "$CATFS_TEST_BINARY"; cmp prefix/bin/catfs root/usr/bin/catfs; diff -r {prefix,root/usr}/share/man
		cd prefix/share; cmp zsh/site-functions/_catfs <(catfs completion zsh); cmp {doc/catfs-lakehouse,"$TOP"}/LICENSE
		diff -r {doc/catfs-lakehouse,"$TOP"}/docs; cmp {doc/catfs-lakehouse,"$TOP"}/config.toml.example`)
}

func checkVersion(w workbench) {
	w.shows(`catfs version --json | jq -r '.version, .commit'`,
		w.sh(`cd "$TOP"; cat cmd/catfs/internal/version/VERSION; [[ ! -e .git ]] || git rev-parse HEAD`))
}

// checkManPages wants each flag and example of each command's help in its page, as it is to be typed.
func checkManPages(w workbench) {
	pages := 0
	for commands := []string{"catfs"}; len(commands) > 0; commands, pages = commands[1:], pages+1 {
		command := commands[0]
		page := w.sh(`zcat root/usr/share/man/man1/` + strings.ReplaceAll(command, " ", "-") + `.1.gz | groff -man -Tascii -P-cbou -rLL=999n`)
		wanted := w.sh(command + ` --help | sed -En '/^Examples:/,/^$/ { /^ /s/$/;;/p }; /Flags:/,$ s/^ +((-., )?--[a-z-]+).*/\1;;/p'`)
		for text := range strings.SplitSeq(strings.TrimSuffix(wanted, ";;"), ";; ") {
			if text == "" || !strings.Contains(page, text) {
				w.Errorf("the page of %s lacks %q:\n%s", command, text, page)
			}
		}
		for name := range strings.FieldsSeq(w.sh(command + ` --help | sed -En '/^Available Commands:/,/^$/ { /^  help /d; s/^  ([a-z]+).*/\1/p }'`)) {
			commands = append(commands, command+" "+name)
		}
	}
	w.shows(`ls root/usr/share/man/man1 | wc -l`, strconv.Itoa(pages))
}

func checkUnits(w workbench) {
	const programs = `/lib/systemd/{system,user}/catfs@.service | sed -En 's/^Exec[A-Za-z]+=([^ ]+).*/\1/p' | sort -u`
	w.shows(`cat root/usr`+programs, "/usr/bin/catfs")
	w.shows(`cat prefix`+programs, "/usr/local/bin/catfs")
	// As mount(8) calls it, to check an entry of fstab.
	w.sh(`mkdir warehouse; root/usr/sbin/mount.fuse.catfs "$PWD/warehouse" "$PWD/mnt" -f -o ro`)
}

func checkLicences(w workbench) {
	w.sh(`cmp root/usr/share/doc/catfs-lakehouse/copyright "$TOP/LICENSE"`)
	w.shows(`sed -En 's/^======== ([^:]+):.*/\1/p' root/usr/share/doc/catfs-lakehouse/THIRD-PARTY-LICENSES | sort -u`,
		w.sh(`go version -m root/usr/bin/catfs | awk '$1 == "dep" { print $2 "@" $3 }' | sort`))
	w.sh(`grep -q 'Apache Iceberg' root/usr/share/doc/catfs-lakehouse/THIRD-PARTY-LICENSES`)
}

func checkDemoAndCompletion(w workbench) {
	const user = `export HOME=$PWD XDG_RUNTIME_DIR=$PWD XDG_CACHE_HOME=$PWD CATFS_MOUNT=$PWD/demo/mnt; share=$PWD/root/usr/share; `
	w.sh(user + `catfs demo demo`)
	w.Cleanup(func() { w.sh(user + `catfs unmount demo/mnt`) })
	w.shows(user+`catfs head -n 3 history.iceberg_orders | wc -l; ls demo/mnt/spark_catalog/sales`, "4 customers orders revenue.sql")
	w.shows(user+`fish --no-config -c "set fish_complete_path $share/fish/vendor_completions.d; complete -C 'catfs head sales.o'"`, "sales.orders")
	w.shows(user+`cmp $share/bash-completion/completions/catfs <(catfs completion bash)
		zsh -fc "fpath+=($share/zsh/vendor-completions); autoload compinit; compinit -uD; echo \$_comps[catfs]"`, "_catfs")
}
