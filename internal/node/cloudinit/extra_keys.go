package cloudinit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// keysOf has the keys of cloud-init's schema under the module that reads them,
// older spellings included. Listing what is allowed keeps out keys that
// cloud-init gains later, and catches misspellings, which it would skip.
var keysOf = map[string]string{
	"ansible":       "ansible",
	"apk_configure": "apk_repos",
	// The schema has dropped all but apt. The module still reads them.
	"apt_configure": `apt add_apt_repo_match apt_custom_sources_list apt_ftp_proxy apt_http_proxy apt_https_proxy
		apt_mirror apt_mirror_search apt_mirror_search_dns apt_preserve_sources_list apt_proxy apt_sources`,
	"apt_pipelining":       "apt_pipelining",
	"bootcmd":              "bootcmd",
	"byobu":                "byobu_by_default",
	"ca_certs":             "ca_certs ca-certs",
	"chef":                 "chef",
	"disable_ec2_metadata": "disable_ec2_metadata",
	"disk_setup":           "device_aliases disk_setup fs_setup",
	"fan":                  "fan",
	"final_message":        "final_message",
	"growpart":             "growpart",
	"grub_dpkg":            "grub_dpkg grub-dpkg",
	"install_hotplug":      "updates",
	"keyboard":             "keyboard",
	"keys_to_console":      "ssh ssh_fp_console_blacklist ssh_key_console_blacklist",
	"landscape":            "landscape",
	"locale":               "locale locale_configfile",
	"lxd":                  "lxd",
	"mcollective":          "mcollective",
	"mounts":               "mounts mount_default_fields swap",
	"ntp":                  "ntp",
	"package_update_upgrade_install": `packages package_update package_upgrade package_reboot_if_required
		apt_update apt_upgrade apt_reboot_if_required`,
	"phone_home":         "phone_home",
	"power_state_change": "power_state",
	"puppet":             "puppet",
	"raspberry_pi":       "rpi",
	"resizefs":           "resize_rootfs",
	"resolv_conf":        "manage_resolv_conf resolv_conf",
	"rh_subscription":    "rh_subscription",
	"rsyslog":            "rsyslog",
	"runcmd":             "runcmd",
	"salt_minion":        "salt_minion",
	"scripts_vendor":     "vendor_data",
	"seed_random":        "random_seed",
	"set_hostname":       "create_hostname_file fqdn prefer_fqdn_over_hostname preserve_hostname",
	"set_passwords":      "chpasswd password ssh_pwauth",
	"snap":               "snap",
	"spacewalk":          "spacewalk",
	"ssh": `allow_public_ssh_keys disable_root disable_root_opts ssh_authorized_keys ssh_deletekeys
		ssh_genkeytypes ssh_keys ssh_publish_hostkeys ssh_quiet_keygen`,
	"ssh_authkey_fingerprints": "authkey_hash no_ssh_fingerprints",
	"ssh_import_id":            "ssh_import_id",
	"timezone":                 "timezone",
	"ubuntu_autoinstall":       "autoinstall",
	"ubuntu_drivers":           "drivers",
	"ubuntu_pro":               "ubuntu_pro ubuntu_advantage",
	"update_etc_hosts":         "manage_etc_hosts",
	"users_groups":             "groups user users system_info",
	"wireguard":                "wireguard",
	"write_files":              "write_files",
	"yum_add_repo":             "yum_repos yum_repo_dir",
	"zypper_add_repo":          "zypper",
	noModule:                   "migrate output reporting version",
}

// noModule stands for cloud-init itself.
const noModule = "cloud_init"

// moduleOf is keysOf the other way round.
var moduleOf = func() map[string]string {
	modules := map[string]string{}
	for module, keys := range keysOf {
		for key := range strings.FieldsSeq(keys) {
			modules[key] = module
		}
	}
	return modules
}()

const (
	namesNode    = "a node is named after its VM"
	skipsModules = "it could leave out the modules that join the node"
	mergesParts  = "Skerry merges this document with its own"
)

// forbidden has the rest of the schema's keys, each with how it could undo the join.
var forbidden = map[string]string{
	"hostname":             namesNode,
	"cloud_init_modules":   skipsModules,
	"cloud_config_modules": skipsModules,
	"cloud_final_modules":  skipsModules,
	"launch-index":         "it could make cloud-init skip the join",
	"merge_how":            mergesParts,
	"merge_type":           mergesParts,
}

// checkKey refuses a key that no value makes safe.
func checkKey(key string) error {
	respelt := strings.ReplaceAll(strings.ToLower(key), "-", "_")
	switch {
	case moduleOf[key] != "":
		return nil
	case forbidden[key] != "":
		return fmt.Errorf("%q cannot be set, as %s: remove it", key, forbidden[key])
	case moduleOf[respelt] != "":
		return fmt.Errorf("%q is no key of cloud-init's, which would skip it: write %s", key, respelt)
	}
	return fmt.Errorf("%.64q is no key of cloud-init's, which would skip it: correct its spelling, or use runcmd", key)
}

// checkValue refuses the values of an allowed key that could undo the join.
func checkValue(key string, value any) error {
	fields, _ := value.(map[any]any)
	unless := func(safe bool, how string) error {
		if safe {
			return nil
		}
		return fmt.Errorf("%q cannot be set %s", key, how)
	}
	switch key {
	case "bootcmd":
		_, err := Commands(key, value)
		return err
	case "write_files":
		return checkEach(key, value, checkFile)
	case "mounts":
		return checkEach(key, value, checkMount)
	case "fs_setup":
		return checkEach(key, value, func(entry any) error {
			filesystem, _ := entry.(map[any]any)
			if mayBeOwnDisk(filesystem["device"]) {
				return errors.New(diskInUse)
			}
			return nil
		})
	case "disk_setup", "device_aliases":
		devices := slices.AppendSeq(slices.Collect(maps.Keys(fields)), maps.Values(fields))
		return unless(!slices.ContainsFunc(devices, mayBeOwnDisk), "so that it "+diskInUse)
	case "mount_default_fields":
		defaults, _ := value.([]any)
		// cloud-init's own examples spell null as Python does.
		unset := func(i int) bool { return defaults[i] == nil || defaults[i] == "None" }
		return unless(len(defaults) == 6 && unset(0) && unset(1), "with a device or a mount point: give six fields, the first two null")
	case "swap":
		return unless(fields["size"] == nil || fields["size"] == 0, "to a size, as the kubelet does not start with swap on: remove it")
	case "power_state":
		return unless(fields["mode"] == "reboot" || fields["condition"] == false, "to stop the node: set its mode to reboot, or remove it")
	case "preserve_hostname", "prefer_fqdn_over_hostname":
		return unless(value == false, "to true, as "+namesNode+": remove it")
	case "create_hostname_file":
		return unless(value == true, "to false, as "+namesNode+": remove it")
	case "system_info":
		// These say where cloud-init keeps its state, and how it sets up the network.
		return unless(fields["paths"] == nil && fields["distro"] == nil && fields["network"] == nil, "with paths, distro or network, which are the image's: remove those")
	}
	return nil
}
