// Package sparkconf reads the files of Spark's conf directory by the rules of Java, Hadoop and Spark.
package sparkconf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The files that are read.
const (
	Defaults = "spark-defaults.conf"
	HiveSite = "hive-site.xml"
	CoreSite = "core-site.xml"
	sparkEnv = "spark-env.sh"
)

// maxFileSize is over ten times that of Hive's template, which has every property and its description.
const maxFileSize = 4 << 20

// Setting is a key and its value.
type Setting struct {
	Key, Value string
	File       string
	Line       int
}

// Where returns "FILE:LINE".
func (s Setting) Where() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// readText returns a file with LF line ends, and as UTF-8 if it has a byte-order mark.
func readText(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a pipe would wait for its writer
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return "", fmt.Errorf("%s is a pipe; make it a file", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d MiB; see that it is the right file", path, maxFileSize>>20)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

// Find returns the absolute path of a file in the first directory that has it, as a class path would, or "".
func Find(name string, dirs ...string) string {
	for _, dir := range dirs {
		path, _ := filepath.Abs(filepath.Join(dir, name)) // which fails only with no working directory, and then so does Stat
		// One that cannot be read is found, so that it is reported and not passed over.
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path
		}
	}
	return ""
}
