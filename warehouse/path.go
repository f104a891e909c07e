package warehouse

import "strings"

// Join adds a name to a clean path. It skips the cleaning that filepath.Join
// does, which shows in a profile of a large walk. An empty dir gives the name.
func Join(dir, name string) string {
	if dir == "" || dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}

// Within reports whether a clean path is dir or lies below it.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}
