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
	"hostname: other":                     `"hostname" cannot be set`,
	"power_state: {mode: poweroff}":       `"power_state" cannot be set`,
	"merge_how: [{name: list}]":           `"merge_how" cannot be set`,
	"runcmds: [a]":                        "use runcmd",
	"runcmd: echo":                        "must be a list",
	"runcmd:\n- echo a: b":                "runcmd[0] must be a string",
	"runcmd: [[chmod, 0644, a]]":          "put it in quotes",
	`runcmd: ["a\0"]`:                     "NUL",
	"runcmd: [a]\nruncmd: [b]":            "set twice",
	"runcmd: [a]\n---\npackages: [b]":     "several YAML documents",
	"- a":                                 "must be a mapping",
	"a: [":                                "not valid YAML",
	"#!/bin/sh\necho":                     "put scripts under runcmd",
	"## template: jinja\n#cloud-config":   "only plain cloud-config",
	"write_files: [{content: a}]":         "needs a path",
	"write_files: [{path: etc/skerry/a}]": "would overwrite /etc/skerry",
	"write_files: [{path: /etc/cloud/templates/../a}]": "would overwrite /etc/cloud",
	"cloud_final_modules: []":                          "leave out the modules",
	"write-files: []":                                  "write write_files",
	"packages:\n\t- a":                                 "line 2 is indented with a tab",
	"swap: {filename: /swap, size: 1G}":                "swap on",
	"preserve_hostname: true":                          "named after its VM",
	"prefer_fqdn_over_hostname: true":                  "named after its VM",
	"create_hostname_file: false":                      "named after its VM",
	"system_info: {paths: {cloud_dir: /a}}":            "the image's",
	"disk_setup: {/dev/vdb: {layout: true}}":           "one of the VM's disks",
	"device_aliases: {data: /dev/vdb}":                 "one of the VM's disks",
	"fs_setup: [{device: /dev/disk/by-path/a}]":        "one of the VM's disks",
	"mount_default_fields: [~, /etc, a, b, c, d]":      "the first two null",
	"write_files: [{path: /etc/a/../skerry/b}]":        "would overwrite /etc/skerry",
	"write_files: [{path: //etc/cloud/a.cfg}]":         "would overwrite /etc/cloud",
	"write_files: [{path: /etc/fstab}]":                "use mounts",
	"mounts: [[tmpfs, /var/lib]]":                      "would cover /var/lib/kubelet",
	"mounts: [[/dev/vdb, /data]]":                      "one of the VM's disks",
	"mounts: [[vdb, null]]":                            "absolute mount point",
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

// schemaKeys are the top-level keys of cloud-init's schema-cloud-config-v1.json.
const schemaKeys = `allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_reboot_if_required apt_update apt_upgrade authkey_hash
autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd cloud_config_modules cloud_final_modules
cloud_init_modules create_hostname_file device_aliases disable_ec2_metadata disable_root disable_root_opts disk_setup drivers
fan final_message fqdn fs_setup groups growpart grub-dpkg grub_dpkg hostname keyboard landscape launch-index locale
locale_configfile lxd manage_etc_hosts manage_resolv_conf mcollective merge_how merge_type migrate mount_default_fields
mounts no_ssh_fingerprints ntp output package_reboot_if_required package_update package_upgrade packages password phone_home
power_state prefer_fqdn_over_hostname preserve_hostname puppet random_seed reporting resize_rootfs resolv_conf
rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh ssh_authorized_keys ssh_deletekeys ssh_fp_console_blacklist
ssh_genkeytypes ssh_import_id ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys ssh_pwauth ssh_quiet_keygen swap
system_info timezone ubuntu_advantage ubuntu_pro updates user users vendor_data version wireguard write_files yum_repo_dir
yum_repos zypper`

func TestEachKeyOfCloudInitsSchemaIsTakenOrCouldUndoTheJoin(t *testing.T) {
	var refused []string
	for key := range strings.FieldsSeq(schemaKeys) {
		if ValidateCloudInit(key+":") != nil {
			refused = append(refused, key)
		}
	}
	want := []string{"cloud_config_modules", "cloud_final_modules", "cloud_init_modules", "hostname", "launch-index", "merge_how", "merge_type"}
	if diff := cmp.Diff(want, refused); diff != "" {
		t.Errorf("refused keys (-want +got):\n%s", diff)
	}
}

func TestWhatCannotUndoTheJoinReachesCloudInit(t *testing.T) {
	for text, want := range map[string]string{
		"ca-certs: {remove-defaults: false, trusted: [a]}": "- ca_certs\n",
		"apt_upgrade: true":                                           "- package_update_upgrade_install\n",
		"apt_mirror: http://mirror.example.org":                       "- apt_configure\n",
		"manage_etc_hosts: true":                                      "manage_etc_hosts: true",
		"fqdn: a.example.org":                                         "prefer_fqdn_over_hostname: false",
		"preserve_hostname: false":                                    "preserve_hostname: false",
		"power_state: {mode: reboot}":                                 `"reboot"`,
		"swap: {size: 0}":                                             `"size": 0`,
		"output: {all: '| tee -a /var/log/a'}":                        "tee -a",
		"system_info: {default_user: {name: ops}}":                    `"ops"`,
		"fs_setup: [{device: /dev/loop7, filesystem: xfs}]":           "/dev/loop7",
		"mounts: [[swap, null], [ephemeral0]]":                        "ephemeral0",
		"mount_default_fields: [None, None, auto, nofail, '0', '2']":  "mount_default_fields",
		"runcmd: [null, echo two]":                                    "echo two",
		"write_files: [{path: etc/motd}]":                             `"etc/motd"`,
		"write_files: [{path: /var/lib/cloud/scripts/per-boot/a.sh}]": "per-boot/a.sh",
	} {
		if userData, err := Render(testNode(text)); err != nil || !strings.Contains(string(userData), want) {
			t.Errorf("%s: %q is missing (%v)", text, want, err)
		}
	}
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
	f.Add("fs_setup: [{device: /dev/loop7}]\nfqdn: a.example.org")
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
		if got.Hostname != plain.Hostname || !cmp.Equal(got.Mounts[0], plain.Mounts[0]) || !cmp.Equal(got.Other["fs_setup"].([]any)[:1], plain.Other["fs_setup"]) {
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
			if moduleOf[key] == "" {
				t.Errorf("%q got through", key)
			}
		}
	})
}
