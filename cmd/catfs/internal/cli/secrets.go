package cli

import (
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/internal/secret"
)

// HideSecrets blots the secrets out of the command line that ps shows to every user. os.Args keeps them.
func HideSecrets() {
	for i, arg := range os.Args[1:] {
		setting := strings.TrimPrefix(arg, "--conf=")
		key, value, isSetting := strings.Cut(setting, "=")
		if (!isSetting || config.MaskConf(setting) == setting && !hasSecretOption(value)) && secret.URLs(setting) == setting {
			continue
		}
		if !isSetting || strings.Contains(key, ":") {
			value = setting
		}
		// Go's first strings for the arguments are the very memory that the kernel reads.
		os.Args[i+1] = strings.Clone(arg)
		copy(unsafe.Slice(unsafe.StringData(value), len(value)), strings.Repeat("*", len(value)))
	}
}

// hasSecretOption looks at each option of what may be a list for -o.
func hasSecretOption(list string) bool {
	options, _ := splitOptions([]string{list})
	return slices.ContainsFunc(options, isSecretOption)
}

func isSecretOption(option string) bool {
	return strings.Contains(option, "=") && config.MaskConf(option) != option
}
