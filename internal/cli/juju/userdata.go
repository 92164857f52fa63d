package juju

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

const userDataKey = "cloudinit-userdata"

// maxUserData is more than cloudInit holds, so that one long key costs only itself.
const maxUserData = 8 * cloudinit.MaxCloudInitBytes

// commandKeys are Juju's own lists of commands around cloud-init's, in the order in which they run.
var commandKeys = []string{"preruncmd", "runcmd", "postruncmd"}

// cloudInit returns a worker's cloud-config. Juju has no place for one in a
// bundle, so people put it in the application, in its options or at the top.
func (c *converter) cloudInit(app application, options section) string {
	var chosen, path string
	for _, source := range [][2]string{
		{c.text(app.section, userDataKey), app.pathOf(userDataKey)},
		{c.text(options, userDataKey), options.pathOf(userDataKey)},
		{c.userData, userDataKey},
	} {
		if text := source[0]; chosen == "" {
			chosen, path = text, source[1]
		} else if text != "" && text != chosen {
			c.note(NotCarried, app.path, "it has several of %s, and the nearest was used: merge the others into the group's cloudInit", userDataKey)
		}
	}
	if strings.TrimSpace(chosen) == "" {
		return ""
	}
	// Workers often share one, whose notes are given once.
	if _, done := c.cloudInits[chosen]; !done {
		c.cloudInits[chosen] = c.convertUserData(chosen, path)
	}
	return c.cloudInits[chosen]
}

// convertUserData keeps all that a node group takes. What needs no change comes back as it is.
func (c *converter) convertUserData(text, path string) string {
	refusal := cloudinit.ValidateCloudInit(text)
	if refusal == nil {
		return text
	}
	lose := func(path string, err error) {
		c.note(NotCarried, path, "%v; then add it to the group's cloudInit", err)
	}
	if size, _ := safeyaml.IndentedSize([]byte(text)); size > maxUserData {
		lose(path, refusal)
		return ""
	}
	roots, err := safeyaml.Parse([]byte(text), maxUserData)
	if err != nil || len(roots) == 0 || roots[0].Kind != yaml.MappingNode || !cloudinit.IsCloudConfig(text) {
		lose(path, refusal)
		return ""
	}
	if len(roots) > 1 {
		lose(path, fmt.Errorf("line %d starts a second document, which Juju does not read: join it to the first", roots[1].Line))
	}

	var kept []*yaml.Node
	keys := section{path: path}
	for _, pair := range c.commandsLast(expand(roots[0]), path) {
		key, value := pair[0], pair[1]
		name := key.Value
		if slices.Contains(commandKeys, name) {
			key = &yaml.Node{Kind: yaml.ScalarNode, Value: "runcmd"}
		}
		// Files and mounts do not depend on each other, as commands may.
		if (name == "write_files" || name == "mounts") && value.Kind == yaml.SequenceNode {
			index := -1
			value.Content = slices.DeleteFunc(value.Content, func(entry *yaml.Node) bool {
				index++
				_, err := encode(key, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{entry}})
				if err != nil {
					lose(fmt.Sprintf("%s[%d]", keys.pathOf(name), index), errors.New(strings.Replace(err.Error(), name+"[0]", "it", 1)))
				}
				return err != nil
			})
		}
		if _, err := encode(key, value); err != nil {
			lose(keys.pathOf(name), err)
		} else if _, err := encode(with(kept, key, value)...); err != nil {
			lose(keys.pathOf(name), err)
		} else {
			kept = with(kept, key, value)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	config, _ := encode(kept...) // It passed above.
	return config
}

// commandsLast returns a mapping's pairs with the commands at the end, in their
// order, each as a list: a script that stands where a list should is one command.
// Of equal keys the last holds, as in cloud-init.
func (c *converter) commandsLast(root *yaml.Node, path string) [][]*yaml.Node {
	var pairs [][]*yaml.Node
	places := map[string]int{}
	for pair := range slices.Chunk(root.Content, 2) {
		if i, repeated := places[pair[0].Value]; repeated {
			c.note(NotCarried, section{path: path}.pathOf(pair[0].Value), "it is set again at line %d, and only the last holds: join the two", pair[0].Line)
			pairs[i] = pair
		} else {
			places[pair[0].Value], pairs = len(pairs), append(pairs, pair)
		}
	}
	joined := false
	for _, pair := range pairs {
		if key, value := pair[0].Value, pair[1]; slices.Contains(commandKeys, key) {
			joined = joined || key != "runcmd" || value.Kind != yaml.SequenceNode
			if value.Kind != yaml.SequenceNode {
				pair[1] = &yaml.Node{Kind: yaml.SequenceNode}
				if value.ShortTag() != "!!null" {
					pair[1].Content = []*yaml.Node{value}
				}
			}
		}
	}
	if joined {
		c.note(Changed, path, "its commands became one runcmd list, all of which runs before the node joins, and stops at the first that fails")
	}
	slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int {
		return cmp.Compare(slices.Index(commandKeys, a[0].Value), slices.Index(commandKeys, b[0].Value))
	})
	return pairs
}

// with adds a pair to a mapping's content. Commands join those at its end.
func with(content []*yaml.Node, key, value *yaml.Node) []*yaml.Node {
	if key.Value == "runcmd" {
		value = &yaml.Node{Kind: yaml.SequenceNode, Content: value.Content}
		if last := len(content) - 2; last >= 0 && content[last].Value == key.Value {
			content, value.Content = content[:last], slices.Concat(content[last+1].Content, value.Content)
		}
	}
	return append(slices.Clone(content), key, value)
}

// encode writes keys and their values as a cloudInit, and validates it.
func encode(content ...*yaml.Node) (string, error) {
	text, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: content})
	if err != nil {
		return "", err
	}
	return string(text), cloudinit.ValidateCloudInit(string(text))
}

// expand copies a tree with its aliases written out, so that no key needs another's anchor.
func expand(node *yaml.Node) *yaml.Node {
	copied := *cmp.Or(node.Alias, node)
	copied.Anchor, copied.Content = "", slices.Clone(copied.Content)
	if node.Alias != nil {
		copied.HeadComment, copied.LineComment, copied.FootComment = "", "", ""
	}
	for i, child := range copied.Content {
		copied.Content[i] = expand(child)
	}
	return &copied
}
