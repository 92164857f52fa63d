package programs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Unpacked returns a folder to lay over /usr, with Debian or Ubuntu packages and
// whatever they need that this machine lacks. Nothing is installed, and apt's
// own lists are left as they are.
func (s *Store) Unpacked(ctx context.Context, packages []string) (usr string, err error) {
	system, _ := os.ReadFile("/etc/os-release")
	name := fmt.Sprintf("debian-%.6x", sha256.Sum256(fmt.Append(system, packages)))
	dir, err := s.once(ctx, name, func(dir string) error {
		defer s.Announce("Fetching %s with apt, without installing them (once)", strings.Join(packages, ", "))()
		state := filepath.Join(dir, "apt")
		return errors.Join(downloadPackages(ctx, state, packages), unpackAll(ctx, state, dir), os.RemoveAll(state))
	})
	if err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", strings.Join(packages, ", "), err)
	}
	return filepath.Join(dir, "usr"), nil
}

func downloadPackages(ctx context.Context, state string, packages []string) error {
	for _, folder := range []string{"lists", "archives"} {
		if err := os.MkdirAll(filepath.Join(state, folder, "partial"), 0o750); err != nil {
			return err
		}
	}
	apt := func(args ...string) error {
		_, err := output(exec.CommandContext(ctx, "apt-get", append([]string{
			"--quiet", "--yes", "-o", "Dir::State::lists=" + filepath.Join(state, "lists"), "-o", "Dir::Cache=" + state,
			"-o", "Dir::State::extended_states=" + filepath.Join(state, "marks"), "-o", "Debug::NoLocking=true",
		}, args...)...))
		return err
	}
	if err := apt("update"); err != nil {
		return err
	}
	return apt(append([]string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, packages...)...)
}

func unpackAll(ctx context.Context, state, root string) error {
	// Older packages have files outside /usr, which links lead back into it.
	for _, folder := range []string{"bin", "sbin", "lib"} {
		if err := errors.Join(os.MkdirAll(filepath.Join(root, "usr", folder), 0o755), os.Symlink("usr/"+folder, filepath.Join(root, folder))); err != nil {
			return err
		}
	}
	archives, _ := filepath.Glob(filepath.Join(state, "archives", "*.deb"))
	for _, archive := range archives {
		const unpack = `dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink --directory "$2"`
		if _, err := output(exec.CommandContext(ctx, "sh", "-c", unpack, "sh", archive, root)); err != nil {
			return err
		}
	}
	// An installation would have made these links.
	if sbin := filepath.Join(root, "usr", "sbin"); exists(filepath.Join(sbin, "iptables-nft")) {
		for _, program := range []string{"iptables", "iptables-save", "iptables-restore"} {
			if err := os.Symlink("xtables-nft-multi", filepath.Join(sbin, program)); err != nil {
				return err
			}
		}
	}
	return nil
}
