package juju

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

const userDataKey = "cloudinit-userdata"

// cloudInit returns a worker's cloud-config. Juju has no place for one in a
// bundle, so people put it in the application, in its options or at the top.
func (c *converter) cloudInit(app application, options section) string {
	var chosen string
	for _, text := range []string{c.text(app.section, userDataKey), c.text(options, userDataKey), c.userData} {
		if chosen != "" && text != "" && text != chosen {
			c.note(NotCarried, app.path, "it has several of %s, and the nearest was used: merge the others into the group's cloudInit", userDataKey)
		}
		chosen = cmp.Or(chosen, text)
	}
	if strings.TrimSpace(chosen) == "" {
		return ""
	}

	config, joined, err := joinCommands(chosen)
	if err == nil {
		err = cloudinit.ValidateCloudInit(config)
	}
	if err != nil {
		c.note(NotCarried, app.pathOf(userDataKey), "%v; correct it, and put it in the group's cloudInit", err)
		return ""
	}
	if joined {
		c.note(Changed, app.pathOf(userDataKey), "its commands became one runcmd list, all of which runs before the node joins")
	}
	return config
}

// joinCommands puts Juju's own preruncmd and postruncmd around runcmd, and makes
// one command of a script that stands where a list should. Text that needs
// neither comes back as it is.
func joinCommands(text string) (config string, joined bool, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", false, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return text, false, nil
	}

	root, commands := document.Content[0], &yaml.Node{Kind: yaml.SequenceNode}
	for _, key := range []string{"preruncmd", "runcmd", "postruncmd"} {
		for i := 0; i < len(root.Content); i += 2 {
			if root.Content[i].Value != key {
				continue
			}
			value := root.Content[i+1]
			if value.Kind == yaml.SequenceNode {
				commands.Content = append(commands.Content, value.Content...)
			} else if value.ShortTag() != "!!null" {
				commands.Content = append(commands.Content, value)
			}
			joined = joined || key != "runcmd" || value.Kind != yaml.SequenceNode
			root.Content = append(root.Content[:i], root.Content[i+2:]...)
			break
		}
	}
	if !joined {
		return text, false, nil
	}
	root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "runcmd"}, commands)
	out, err := yaml.Marshal(&document)
	return string(out), true, err
}
