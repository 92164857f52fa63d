package machine

import (
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// guestFiles holds the boot script and, under root, a machine's own files.
// Everything under /usr comes from this machine, read-only.
//
//go:embed guest
var guestFiles embed.FS

// writeRoot writes a machine's root disk as it is before the first boot.
func (r Real) writeRoot(root string, spec Spec, config cloudConfig, host hostPrograms) error {
	release, err := version.ParseGeneric(spec.Version)
	if err != nil {
		return err
	}
	cloudInit, err := cloudInitScript(config)
	if err != nil {
		return err
	}
	images, err := imageArchive(host.busybox)
	if err != nil {
		return err
	}
	kubeletFlags := ""
	if release.AtLeast(version.MajorMinor(1, 35)) {
		kubeletFlags = "--fail-cgroupv1=false"
	}
	files := map[string]string{
		"etc/machine-id":            strings.ReplaceAll(string(uuid.NewUUID()), "-", "") + "\n",
		"etc/resolv.conf":           fmt.Sprintf("nameserver %s\n", r.Resolver),
		"etc/default/kubelet":       fmt.Sprintf("KUBELET_EXTRA_ARGS=%s\n", kubeletFlags),
		"etc/sandbox/cloud-init.sh": cloudInit,
		"etc/sandbox/images.tar":    string(images),
		// containerd 1.6 skips a file without a host table.
		"etc/containerd/certs.d/_default/hosts.toml": fmt.Sprintf("server = %q\n[host.%[1]q]\n", "http://"+r.Registry),
	}
	err = fs.WalkDir(guestFiles, "guest/root", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := guestFiles.ReadFile(path)
		files[strings.TrimPrefix(path, "guest/root/")] = string(content)
		return err
	})
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := writeGuestFile(filepath.Join(root, name), content); err != nil {
			return err
		}
	}
	return nil
}

// writeGuestFile leaves files open to the guest's users. The machine's folder
// keeps out this machine's.
func writeGuestFile(path, content string) error {
	const forAll = 0o755
	if err := os.MkdirAll(filepath.Dir(path), forAll); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), forAll)
}

// cloudInitScript does in shell what cloud-init would, in its order. It runs
// in the guest, so that no path in the config can lead out of it.
func cloudInitScript(config cloudConfig) (string, error) {
	var script strings.Builder
	module := func(name, code string) {
		fmt.Fprintf(&script, "sh -c %s || echo 'Running module %s (sandbox) failed' | tee -a /var/log/cloud-init.log\n", cloudinit.ShellQuote(code), name)
	}
	commands := func(key string, value any) error {
		if value == nil {
			return nil
		}
		lines, err := cloudinit.Commands(key, value)
		module(key, strings.Join(lines, "\n"))
		return err
	}

	script.WriteString("touch /var/log/cloud-init.log\n")
	if err := commands("bootcmd", config.BootCmd); err != nil {
		return "", err
	}
	script.WriteString("[ -e /var/lib/cloud/instance ] && exit\nmkdir -p /var/lib/cloud/instance\n")
	for _, key := range config.skipped() {
		fmt.Fprintf(&script, "echo %s\n", cloudinit.ShellQuote("cloud-init: the sandbox's machines skip "+key))
	}
	for _, file := range config.WriteFiles {
		module("write_files", file.script())
	}
	if err := commands("runcmd", config.RunCmd); err != nil {
		return "", err
	}
	return script.String(), nil
}

func (f cloudFile) script() string {
	decode, redirect, mode := "", ">", "644"
	if strings.HasSuffix(f.Encoding, "64") {
		decode += " | base64 -di"
	}
	if strings.HasPrefix(f.Encoding, "gz") {
		decode += " | gzip -d"
	}
	if f.Append {
		redirect = ">>"
	}
	switch permissions := f.Permissions.(type) {
	case int:
		mode = fmt.Sprintf("%o", permissions)
	case string:
		mode = strings.TrimPrefix(permissions, "0o")
	}
	return fmt.Sprintf("mkdir -p %s && echo %s | base64 -d%s %s%s && chmod %s %[5]s",
		cloudinit.ShellQuote(filepath.Dir(f.Path)), base64.StdEncoding.EncodeToString([]byte(f.Content)),
		decode, redirect, cloudinit.ShellQuote(f.Path), cloudinit.ShellQuote(mode))
}
