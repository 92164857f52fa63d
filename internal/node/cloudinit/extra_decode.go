package cloudinit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// MaxCloudInitBytes bounds a node group's cloudInit.
const MaxCloudInitBytes = 32 << 10

// maxExpandedBytes bounds it again with its aliases written out.
const maxExpandedBytes = 4 * MaxCloudInitBytes

// IsCloudConfig is false of user data whose first line declares another format.
func IsCloudConfig(text string) bool {
	return !slices.ContainsFunc([]string{"#!", "## template:", "#include", "#cloud-boothook", "#cloud-config-archive"}, func(prefix string) bool {
		return strings.HasPrefix(strings.TrimSpace(text), prefix)
	})
}

// decodeCloudConfig reads YAML 1.1, as cloud-init does: 0644 is octal and yes is true.
func decodeCloudConfig(text string) (map[string]any, error) {
	if len(text) > MaxCloudInitBytes {
		return nil, fmt.Errorf("it has %d bytes and the limit is %d: fetch large files with runcmd", len(text), MaxCloudInitBytes)
	}
	text = string(safeyaml.Text([]byte(text)))
	if !IsCloudConfig(text) {
		return nil, errors.New("it is a script, a template or an archive, and only plain cloud-config can be merged: put scripts under runcmd")
	}
	if size, err := safeyaml.IndentedSize([]byte(text)); err != nil {
		return nil, fmt.Errorf("it is %w", err)
	} else if size > maxExpandedBytes {
		return nil, fmt.Errorf("written out, with its aliases expanded, it exceeds %d bytes: repeat and nest less", maxExpandedBytes)
	}

	var found map[any]any
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; { //nolint:forbidigo // It was measured above.
		var document any
		err := decoder.Decode(&document)
		mapping, isMapping := document.(map[any]any)
		switch {
		case errors.Is(err, io.EOF):
			return stringKeys(text, found)
		case err != nil:
			return nil, fmt.Errorf("it is not valid YAML: %w", err)
		case document == nil:
		case !isMapping:
			return nil, errors.New("it must be a mapping with keys such as write_files and runcmd")
		case found != nil:
			return nil, errors.New("it holds several YAML documents: join them into one")
		default:
			found = mapping
		}
	}
}

func stringKeys(text string, mapping map[any]any) (map[string]any, error) {
	// A map has already lost the first of two equal keys.
	var ordered yaml.MapSlice
	if err := yaml.Unmarshal([]byte(text), &ordered); err != nil { //nolint:forbidigo // It has been measured.
		return nil, fmt.Errorf("it is not valid YAML: %w", err)
	}
	seen := map[string]bool{}
	for _, item := range ordered {
		key := fmt.Sprint(item.Key)
		if seen[key] {
			return nil, fmt.Errorf("%.64q is set twice: join the two", key)
		}
		seen[key] = true
	}
	result := make(map[string]any, len(mapping))
	for key, value := range mapping {
		result[fmt.Sprint(key)] = value
	}
	return result, nil
}
