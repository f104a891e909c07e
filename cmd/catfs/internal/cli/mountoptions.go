package cli

import (
	"slices"
	"strings"

	"github.com/catfs/catfs/cmd/catfs/internal/config"
	"github.com/catfs/catfs/cmd/catfs/internal/launch"
	"github.com/catfs/catfs/internal/secret"
)

// needlessOptions are for mount(8) and systemd, or say how a catfs mount is anyway.
var needlessOptions = []string{
	"", "defaults", "auto", "noauto", "nofail", "_netdev", "comment", "silent", "loud",
	"user", "users", "nouser", "nousers", "owner", "noowner", "group", "nogroup",
	"nosuid", "nodev", "async", "nomand", "default_permissions", "iversion", "noiversion",
	"atime", "noatime", "diratime", "nodiratime", "relatime", "norelatime", "nostrictatime", "lazytime", "nolazytime",
}

// refusedOptions says what to do in place of the options that other filesystems have.
var refusedOptions = map[string]string{
	"remount":    "run `catfs reload` to read the config again, or unmount and mount again",
	"uid":        "files keep the owners that they have in the warehouse; allow_other lets other users in",
	"gid":        "files keep the groups that they have in the warehouse; allow_other lets other users in",
	"umask":      "files keep the modes that they have in the warehouse; allow_other lets other users in",
	"allow_root": "use allow_other",
	"nonempty":   "choose an empty mountpoint",
	"sync":       "a file is published whole when it is closed, and fsync makes that durable; remove the option",
}

// splitOptions splits the lists of -o at the commas outside double quotes, which it drops.
func splitOptions(lists []string) (options []string, _ error) {
	for _, list := range lists {
		isQuoted := false
		fields := strings.FieldsFunc(list, func(r rune) bool {
			isQuoted = isQuoted != (r == '"')
			return r == ',' && !isQuoted
		})
		if isQuoted {
			return nil, usagef(`-o has a " that is not closed: write KEY="A,B"`)
		}
		for _, field := range fields {
			options = append(options, strings.TrimSpace(strings.ReplaceAll(field, `"`, "")))
		}
	}
	return options, nil
}

// applyMountOptions returns an error for each option that it does not take. Of two opposites the last wins.
func applyMountOptions(options *launch.Options, given []string) (refusals []error) {
	readOnly := false
	for i, option := range given {
		name, value, hasValue := strings.Cut(option, "=")
		path := map[string]*string{"config": &options.Flags.File, "spark_conf": &options.Flags.SparkConfDir, "spark-conf": &options.Flags.SparkConfDir}[name]
		switch {
		case option == "ro", option == "rw":
			readOnly = option == "ro"
		case option == "exec", option == "noexec":
			options.NoExec = option == "noexec"
		case option == "allow_other":
			options.AllowOther = true
		case slices.Contains(needlessOptions, name), strings.HasPrefix(strings.ToLower(name), "x-"):
		case path != nil && value == "":
			refusals = append(refusals, usagef("-o %s names nothing: write %s=PATH", name, name))
		case path != nil:
			*path = value
		case hasValue && config.CouldBeKey(name):
			options.Flags.Options = append(options.Flags.Options, option)
		case refusedOptions[name] != "":
			refusals = append(refusals, usagef("-o %s is not supported: %s", name, refusedOptions[name]))
		case slices.ContainsFunc(given[:i], isSecretOption): // this may be the rest of that secret
			refusals = append(refusals, usagef(`-o has an unknown option after one with a secret: correct it, or if the secret has a comma write KEY="A,B"`))
		default:
			refusals = append(refusals, usagef("-o %s is not supported: the options are ro, allow_other, noexec, config=FILE, spark_conf=DIR, "+
				"a config key such as cache.ttl=1m, and fstab's own, such as nofail", secret.Text(config.MaskConf(option))))
		}
	}
	options.ReadOnly = options.ReadOnly || readOnly
	return refusals
}
