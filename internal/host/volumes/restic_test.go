//go:build restore

package volumes

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

// The sandbox has no block volumes, so a file plays the device.
func TestADeviceAndAFolderRestoreOntoEachOtherAndOldSnapshotsGo(t *testing.T) {
	env := []string{"PATH=" + filepath.Dir(s3.Program(t, programs.Restic)), "RESTIC_REPOSITORY=" + t.TempDir(), "RESTIC_PASSWORD=x", "RESTIC_CACHE_DIR=" + t.TempDir()}
	folder, device := t.TempDir(), filepath.Join(t.TempDir(), "device")
	run := func(script, tag, device string, args ...string) error {
		sh := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...)
		sh.Dir, sh.Env, sh.Stderr = folder, append(env, "TAG="+tag, "DEVICE="+device), t.Output()
		return sh.Run()
	}
	for _, c := range []struct{ tag, from, to, saveDevice, loadDevice string }{
		{"one", device, filepath.Join(folder, "disk.img"), device, ""},
		{"two", filepath.Join(folder, "disk.img"), device, "", device},
	} {
		data := []byte(rand.Text())
		must.Succeed(t, os.WriteFile(c.from, data, 0o600))
		must.Succeed(t, run(saveScript, c.tag, c.saveDevice, "--keep-tag="+c.tag))
		must.Succeed(t, run(loadScript, c.tag, c.loadDevice))
		if got, err := os.ReadFile(c.to); !bytes.Equal(got, data) {
			t.Errorf("%s: got %q (%v), want %q", c.tag, got, err, data)
		}
	}
	if run(loadScript, "one", "") == nil {
		t.Error("a snapshot that no backup needs was kept")
	}
}
