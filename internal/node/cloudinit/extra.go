package cloudinit

import (
	"maps"
	"slices"
)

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
	if err := checkKey(key); err != nil || value == nil {
		return err
	}
	if key == "runcmd" {
		e.commands, err = Commands(key, value)
		return err
	}
	e.settings[key] = quoted(value)
	if module := moduleOf[key]; module != noModule {
		e.modules = append(e.modules, module)
	}
	return checkValue(key, value)
}
