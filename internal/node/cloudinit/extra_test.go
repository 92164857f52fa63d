package cloudinit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const cleanExtra = `#cloud-config
packages: [nfs-common]
write_files:
- path: /etc/motd
  permissions: "0644"
  content: |
    two
    lines
mounts:
- [tmpfs, /scratch, tmpfs]
runcmd:
- echo one
`

var refusals = map[string]string{
	"hostname: other":                           `"hostname" cannot be set`,
	"power_state: {mode: poweroff}":             `"power_state" cannot be set`,
	"merge_how: [{name: list}]":                 `"merge_how" cannot be set`,
	"runcmds: [a]":                              "use runcmd",
	"runcmd: echo":                              "must be a list",
	"runcmd:\n- echo a: b":                      "runcmd[0] must be a string",
	"runcmd: [[chmod, 0644, a]]":                "put it in quotes",
	`runcmd: ["a\0"]`:                           "NUL",
	"runcmd: [a]\nruncmd: [b]":                  "set twice",
	"runcmd: [a]\n---\npackages: [b]":           "several YAML documents",
	"- a":                                       "must be a mapping",
	"a: [":                                      "not valid YAML",
	"#!/bin/sh\necho":                           "put scripts under runcmd",
	"## template: jinja\n#cloud-config":         "only plain cloud-config",
	"write_files: [{path: etc/a}]":              "starts with /",
	"write_files: [{path: /etc/a/../skerry/b}]": "would overwrite /etc/skerry",
	"write_files: [{path: //etc/cloud/a.cfg}]":  "would overwrite /etc/cloud",
	"write_files: [{path: /etc/fstab}]":         "use mounts",
	"mounts: [[tmpfs, /var/lib]]":               "would cover /var/lib/kubelet",
	"mounts: [[/dev/vdb, /data]]":               "one of the VM's disks",
	"mounts: [[vdb, null]]":                     "absolute mount point",
}

func TestCloudInitThatCouldUndoTheJoinIsRefusedWithARemedy(t *testing.T) {
	check := func(text, words string) {
		if err := ValidateCloudInit(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.60q: got %v, want %q", text, err, words)
		}
	}
	for text, words := range refusals {
		check(text, words)
	}
	check(strings.Repeat("#", MaxCloudInitBytes+1), "the limit is")
	check("packages: [&a "+strings.Repeat("a", 20000)+strings.Repeat(", *a", 9)+"]", "aliases expanded")
}

func TestAnExportThatIsNamedLikeADiskCanBeMounted(t *testing.T) {
	if err := ValidateCloudInit("mounts: [['nas:/export/vdata', /data, nfs]]"); err != nil {
		t.Error(err)
	}
}

func TestCloudInitAsPeopleSaveItReadsLikeTheCleanOne(t *testing.T) {
	want := render(t, testNode(cleanExtra))
	if want.file("/etc/motd") != "two\nlines\n" || len(want.Mounts) != 2 || want.Other["packages"] == nil {
		t.Fatalf("the user's settings are lost: %+v", want)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(cleanExtra, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + cleanExtra,
		"no header":       strings.TrimPrefix(cleanExtra, "#cloud-config\n"),
		"document marks":  "---\n" + cleanExtra + "---\n# the end\n",
	} {
		if diff := cmp.Diff(want, render(t, testNode(text))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestStringsStayStringsForCloudInit(t *testing.T) {
	// Unquoted, each is a number, a boolean, a date or an operator in YAML 1.1.
	for _, text := range []string{"0644", "yes", "off", "~", "1:30", "1_000", "0x1f", "2026-01-02", "=", "<<"} {
		userData, err := Render(testNode(fmt.Sprintf("packages: [%q]", text)))
		if err != nil || !strings.Contains(string(userData), fmt.Sprintf(" - %q\n", text)) {
			t.Errorf("%s is not in quotes (%v)", text, err)
		}
	}
}

// runCommands runs a runcmd as a node would, in a folder of its own.
func runCommands(t *testing.T, runcmd ...any) (output, lastIndex string, err error) {
	t.Helper()
	extra, err := yaml.Marshal(map[string]any{"runcmd": runcmd})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", render(t, testNode(string(extra))).file(commandsPath), "sh", filepath.Join(dir, "index"))
	cmd.Dir = dir
	printed, err := cmd.Output()
	index, _ := os.ReadFile(filepath.Join(dir, "index"))
	return string(printed), strings.TrimSpace(string(index)), err
}

func TestArgumentsStayText(t *testing.T) {
	for _, text := range []string{"it's", `"$HOME" $(echo a) *`, "`echo a`", "a\nb; echo c", `\`, "{{ v1.region }}", ""} {
		if output, _, err := runCommands(t, []string{"printf", "%s", text}); err != nil || output != text {
			t.Errorf("got %q (%v), want %q", output, err, text)
		}
	}
}

func TestCommandsShareAShellAndStopAtTheFirstFailure(t *testing.T) {
	output, index, err := runCommands(t, "word=kept", "echo $word # a comment", "(exit 3)", "echo too far")
	var exit *exec.ExitError
	if output != "kept\n" || index != "2" || !errors.As(err, &exit) || exit.ExitCode() != 3 {
		t.Errorf("got %q, and %v at index %s", output, err, index)
	}
}

// FuzzMerge checks that no accepted cloudInit changes what the join rests on.
func FuzzMerge(f *testing.F) {
	f.Add(cleanExtra)
	f.Add("<<: {runcmd: [exit]}\nbootcmd: [[a, b]]\nusers: [&a {name: a}, *a]")
	for text := range refusals {
		f.Add(text)
	}
	plain := render(f, testNode(""))
	f.Fuzz(func(t *testing.T, text string) {
		if ValidateCloudInit(text) != nil {
			if _, err := Render(testNode(text)); err == nil {
				t.Fatal("Render takes what ValidateCloudInit refuses")
			}
			return
		}
		got := render(t, testNode(text))
		if got.Hostname != plain.Hostname || !cmp.Equal(got.Mounts[0], plain.Mounts[0]) || !cmp.Equal(got.Other["fs_setup"], plain.Other["fs_setup"]) {
			t.Errorf("the name or the disk changed: %+v", got)
		}
		if len(got.RunCmd) != 1 || !slices.Equal(got.RunCmd[0][:2], plain.RunCmd[0]) {
			t.Errorf("runcmd is %q", got.RunCmd)
		}
		own := slices.DeleteFunc(got.Files, func(file map[string]any) bool {
			name := path.Clean(fmt.Sprint(file["path"]))
			return name == commandsPath || !strings.HasPrefix(name, configDir+"/")
		})
		if diff := cmp.Diff(plain.Files, own); diff != "" {
			t.Errorf("the join's files changed:\n%s", diff)
		}
		for key := range got.Other {
			if moduleOf[key] == "" && key != "fs_setup" {
				t.Errorf("%q got through", key)
			}
		}
	})
}
