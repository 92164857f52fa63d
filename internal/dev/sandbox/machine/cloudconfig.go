package machine

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v2"
)

// cloudConfig is the part of cloud-init that machines act on.
type cloudConfig struct {
	Hostname    string       `yaml:"hostname"`
	BootCmd     any          `yaml:"bootcmd"`
	WriteFiles  []cloudFile  `yaml:"write_files"`
	Filesystems []filesystem `yaml:"fs_setup"`
	Mounts      [][]string   `yaml:"mounts"`
	RunCmd      any          `yaml:"runcmd"`

	Other map[string]any `yaml:",inline"`
}

type cloudFile struct {
	Path     string `yaml:"path"`
	Content  string `yaml:"content"`
	Encoding string `yaml:"encoding"`
	Append   bool   `yaml:"append"`
	// Permissions is a number, or a string of octal digits.
	Permissions any `yaml:"permissions"`
}

type filesystem struct {
	Device string `yaml:"device"`
}

func parseCloudConfig(userData []byte) (cloudConfig, error) {
	var config cloudConfig
	if !bytes.HasPrefix(userData, []byte("#cloud-config")) {
		return config, errors.New("it does not start with #cloud-config")
	}
	err := yaml.Unmarshal(userData, &config)
	return config, err
}

// skipped lists the keys that need the real cloud-init.
func (c cloudConfig) skipped() []string { return slices.Sorted(maps.Keys(c.Other)) }

// file returns what the file holds once all are written.
func (c cloudConfig) file(path string) []byte {
	for _, file := range slices.Backward(c.WriteFiles) {
		if file.Path == path {
			return []byte(file.Content)
		}
	}
	return nil
}

// dataDisk finds the disk that the config formats and mounts, and where.
func (c cloudConfig) dataDisk(disks []Disk) (disk Disk, mountPoint string, found bool) {
	for _, mount := range c.Mounts {
		if len(mount) < 2 || !slices.Contains(c.Filesystems, filesystem{Device: mount[0]}) {
			continue
		}
		for _, disk := range disks {
			if slices.Contains(disk.Paths, mount[0]) {
				return disk, mount[1], true
			}
		}
	}
	return Disk{}, "", false
}
