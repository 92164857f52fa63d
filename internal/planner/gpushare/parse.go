package gpushare

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// migKey is the one key that NVIDIA's MIG manager reads from its ConfigMap.
const migKey = "config.yaml"

type migFile struct {
	Version string `json:"version"`
	Configs map[string][]struct {
		GPUs    json.RawMessage  `json:"devices"`
		Enabled bool             `json:"mig-enabled"`
		Devices map[string]int64 `json:"mig-devices"`
	} `json:"mig-configs"`
}

// ParseMIG reads the profiles from the data of a MIG manager's ConfigMap.
// It does not evaluate device filters: of several partitions for one GPU,
// the first counts.
func ParseMIG(data map[string]string) (map[string][]Partition, error) {
	text, ok := data[migKey]
	if !ok {
		return nil, fmt.Errorf("it has no key %s", migKey)
	}
	var file migFile
	if err := decode(text, &file); err != nil {
		return nil, fmt.Errorf("key %s: %w", migKey, err)
	}
	if file.Version != "v1" || len(file.Configs) == 0 {
		return nil, fmt.Errorf("key %s needs version: v1 and a profile under mig-configs", migKey)
	}
	profiles := map[string][]Partition{}
	for _, name := range slices.Sorted(maps.Keys(file.Configs)) {
		for _, config := range file.Configs[name] {
			var p Partition
			if string(config.GPUs) != `"all"` && (json.Unmarshal(config.GPUs, &p.GPUs) != nil || len(p.GPUs) == 0) {
				return nil, fmt.Errorf("profile %s: devices must be all, or a list of GPU indexes", name)
			}
			if config.Enabled {
				p.Devices = config.Devices
			}
			if slices.ContainsFunc(slices.Collect(maps.Values(p.Devices)), func(n int64) bool { return n < 1 }) {
				return nil, fmt.Errorf("profile %s: each count under mig-devices must be 1 or more", name)
			}
			profiles[name] = append(profiles[name], p)
		}
	}
	return profiles, nil
}

type pluginFile struct {
	Version string `json:"version"`
	Sharing struct {
		TimeSlicing struct {
			Rename    bool `json:"renameByDefault"`
			Resources []struct {
				Name     string `json:"name"`
				Replicas int64  `json:"replicas"`
			} `json:"resources"`
		} `json:"timeSlicing"`
	} `json:"sharing"`
}

// ParseSlicing reads the entries from the data of a device plugin's ConfigMap.
// It also returns the entry for unlabelled nodes: the only one, or else the
// one named "default" or "any", or else none.
func ParseSlicing(data map[string]string) (entries map[string]Slicing, fallback string, err error) {
	entries = map[string]Slicing{}
	sliced := false
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if entries[key], err = parseEntry(data[key]); err != nil {
			return nil, "", fmt.Errorf("key %s: %w", key, err)
		}
		sliced = sliced || len(entries[key].Replicas) > 0
		if len(data) == 1 || key == "any" || key == "default" {
			fallback = key
		}
	}
	if !sliced {
		return nil, "", errors.New("no key lists a resource under sharing.timeSlicing.resources")
	}
	return entries, fallback, nil
}

func parseEntry(text string) (Slicing, error) {
	var file pluginFile
	if err := decode(text, &file); err != nil {
		return Slicing{}, err
	}
	if file.Version != "v1" {
		return Slicing{}, errors.New("version must be v1")
	}
	slicing := Slicing{Rename: file.Sharing.TimeSlicing.Rename, Replicas: map[corev1.ResourceName]int64{}}
	for _, r := range file.Sharing.TimeSlicing.Resources {
		if r.Name == "" || r.Replicas < 2 {
			return Slicing{}, errors.New("each resource needs a name, and replicas of 2 or more")
		}
		if !strings.Contains(r.Name, "/") {
			r.Name = "nvidia.com/" + r.Name
		}
		slicing.Replicas[corev1.ResourceName(r.Name)] = r.Replicas
	}
	return slicing, nil
}

// decode allows aliases no more room than a ConfigMap has.
func decode(text string, into any) error {
	return safeyaml.Unmarshal([]byte(text), corev1.MaxSecretSize, into)
}
