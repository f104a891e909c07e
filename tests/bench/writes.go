package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

//go:embed spark_write.py
var sparkWriteScript string

// inScratch measures raw and catfs on an empty warehouse, which is cleared after each run.
func (b *bench) inScratch(title string, limit float64, measure func(m *mounted, onDisk string) (time.Duration, error)) error {
	fmt.Printf("\n%s\n", title)
	scratch, err := b.withEmptyWarehouse()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch.data.root) }()
	subjects := []string{raw, catfs}
	mounts := map[string]*mounted{}
	for _, subject := range subjects {
		if mounts[subject], err = scratch.mount(subject); err != nil {
			return err
		}
		defer mounts[subject].close()
	}
	runs := 0
	run := func(subject string) (time.Duration, error) {
		runs++
		table := fmt.Sprint("t", runs)
		onDisk := filepath.Join(scratch.data.root, table)
		took, err := measure(&mounted{dir: filepath.Join(mounts[subject].dir, table)}, onDisk)
		err = errors.Join(err, os.RemoveAll(onDisk))
		unix.Sync() // or write-back would run during the next
		time.Sleep(quiet)
		return took, err
	}
	for _, subject := range subjects { // to warm up
		if _, err := run(subject); err != nil {
			return err
		}
	}
	times, err := b.medians(subjects, run)
	limits := map[string]float64{}
	if limit > 0 {
		limits[catfs] = limit
	}
	if err == nil {
		report(subjects, times, limits)
	}
	return err
}

func (b *bench) withEmptyWarehouse() (_ *bench, err error) {
	other := *b
	other.data.root, err = os.MkdirTemp(b.dir, "scratch")
	return &other, err
}

func (b *bench) writes() error {
	large := filepath.Join(b.data.root, largePath)
	for _, write := range []struct {
		title  string
		args   []string
		limit  float64
		copied string
	}{
		{"write 1 GiB with cp", []string{"cp", large, "f"}, 1.5, large},
		{"write 1 GiB with dd bs=1M", []string{"dd", "if=" + large, "of=f", "bs=1M", "status=none"}, 1.5, large},
		{"cp -r of 1,000 files of 4 KiB", append(b.somePartitions(1000), "."), 0, ""},
	} {
		err := b.inScratch(write.title, write.limit, func(m *mounted, onDisk string) (time.Duration, error) {
			if err := os.Mkdir(m.dir, 0o755); err != nil {
				return 0, err
			}
			took, err := b.timeOnce(work{args: always(write.args...)}, m)
			if err == nil && write.copied != "" {
				err = exec.CommandContext(b.ctx, "cmp", write.copied, filepath.Join(onDisk, "f")).Run()
			}
			return took, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) somePartitions(files int) []string {
	args := []string{"cp", "-r"}
	for i := 0; i < files; i += tableFiles / partitions {
		args = append(args, filepath.Join(b.data.root, filepath.Dir(filePath(i))))
	}
	return args
}

func (b *bench) sparkWrites() error {
	spark, err := b.pythonCommand(sparkWriteScript)
	if err != nil {
		return err
	}
	paths, inErr := spark.StdinPipe()
	output, outErr := spark.StdoutPipe()
	if err := errors.Join(inErr, outErr, spark.Start()); err != nil {
		return err
	}
	defer func() { _, _ = paths.Close(), spark.Wait() }()
	answers := bufio.NewReader(output)
	return b.inScratch("a Spark job writes 200 partitions", 1.2, func(m *mounted, onDisk string) (time.Duration, error) {
		fmt.Fprintln(paths, m.dir)
		var seconds float64
		if _, err := fmt.Fscanln(answers, &seconds); err != nil {
			return 0, fmt.Errorf("no answer from Spark: %w", err)
		}
		if files, _ := filepath.Glob(onDisk + "/part=*/*.parquet"); len(files) != 200 {
			return 0, fmt.Errorf("%s has %d files, not 200", onDisk, len(files))
		}
		return time.Duration(seconds * float64(time.Second)), nil
	})
}

func (b *bench) tags() error {
	fmt.Printf("\ntag %d files on a new mount, beside cp -al\n", tableFiles)
	subjects := []string{raw, catfs}
	times, err := b.medians(subjects, func(subject string) (time.Duration, error) {
		m, err := b.mount(subject)
		if err != nil {
			return 0, err
		}
		made, args := tablePath+"@v", []string{"mkdir"}
		if subject == raw {
			made, args = ".copy", []string{"cp", "-al", tablePath}
		}
		took, err := b.timeOnce(work{args: always(append(args, made)...)}, m)
		if err == nil {
			_, err = b.timeOnce(work{args: always("find", made, "-type", "f"), lines: tableFiles}, m)
		}
		m.close()
		time.Sleep(quiet)
		err = errors.Join(err, os.RemoveAll(filepath.Join(b.data.root, ".copy")), os.RemoveAll(filepath.Join(b.data.root, ".catfs")))
		unix.Sync()
		return took, err
	})
	if err == nil {
		report(subjects, times, map[string]float64{catfs: 1.5})
	}
	return err
}
