package cloudinit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// moduleOf lists the keys that users may set, each with the cloud-init module
// that reads it. Listing what is allowed keeps out keys that cloud-init gains
// later, and catches misspellings, which it would skip.
var moduleOf = map[string]string{
	"apt":                 "apt_configure",
	"bootcmd":             "bootcmd",
	"ca_certs":            "ca_certs",
	"chpasswd":            "set_passwords",
	"disable_root":        "ssh",
	"groups":              "users_groups",
	"locale":              "locale",
	"mounts":              "mounts",
	"ntp":                 "ntp",
	"package_update":      "package_update_upgrade_install",
	"package_upgrade":     "package_update_upgrade_install",
	"packages":            "package_update_upgrade_install",
	"password":            "set_passwords",
	"rsyslog":             "rsyslog",
	"runcmd":              "runcmd",
	"snap":                "snap",
	"ssh_authorized_keys": "ssh",
	"ssh_keys":            "ssh",
	"ssh_pwauth":          "set_passwords",
	"timezone":            "timezone",
	"user":                "users_groups",
	"users":               "users_groups",
	"write_files":         "write_files",
	"yum_repos":           "yum_add_repo",
}

// extra is the user's cloud-config, checked.
type extra struct {
	// settings go to cloud-init as they are.
	settings map[string]any
	// modules are those that read the settings.
	modules []string
	// commands are the entries of runcmd, as shell code.
	commands []string
}

func (e extra) list(key string) []any {
	list, _ := e.settings[key].([]any)
	return list
}

// ValidateCloudInit says why Render would refuse a node group's cloudInit. Its
// errors name keys and positions, and quote no file's content or command.
func ValidateCloudInit(cloudInit string) error {
	_, err := parseExtra(cloudInit)
	return err
}

func parseExtra(cloudInit string) (extra, error) {
	document, err := decodeCloudConfig(cloudInit)
	if err != nil {
		return extra{}, err
	}
	e := extra{settings: map[string]any{}}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if err := e.add(key, document[key]); err != nil {
			return extra{}, err
		}
	}
	slices.Sort(e.modules)
	e.modules = slices.Compact(e.modules)
	return e, nil
}

func (e *extra) add(key string, value any) (err error) {
	module, allowed := moduleOf[key]
	if !allowed {
		return fmt.Errorf("%.64q cannot be set: use runcmd, or one of %s", key, strings.Join(slices.Sorted(maps.Keys(moduleOf)), ", "))
	}
	if value == nil {
		return nil
	}
	switch key {
	case "runcmd":
		e.commands, err = Commands(key, value)
		return err
	case "bootcmd":
		_, err = Commands(key, value)
	case "write_files":
		err = checkEach(key, value, checkFile)
	case "mounts":
		err = checkEach(key, value, checkMount)
	}
	e.settings[key] = quoted(value)
	e.modules = append(e.modules, module)
	return err
}
