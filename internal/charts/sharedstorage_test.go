package charts_test

import (
	"slices"
	"strings"
	"testing"
)

func TestSharedStorageIsSizedAndKeepsItsFiles(t *testing.T) {
	for size, want := range map[string]string{"": "50Gi", ", size: 2Ti": "2Ti"} {
		got := releases(t, "v1.35", "addons: {sharedStorage: {enabled: true"+size+"}}", "{}")
		disk := got["shared-storage"]
		if !strings.Contains(disk.Manifests.Inline, `"storage":"`+want+`"`) || !slices.Contains(disk.KeepOnRemoval, "PersistentVolumeClaim") {
			t.Errorf("want a claim of %s that stays, got %s keeping %v", want, disk.Manifests.Inline, disk.KeepOnRemoval)
		}
		if kept := got["nfs-server-provisioner"].KeepOnRemoval; !slices.Contains(kept, "Service") {
			t.Errorf("the server's address would be lost: it keeps %v", kept)
		}
	}
}

func TestSharedStorageIsRefusedWithoutAClassForItsFiles(t *testing.T) {
	for _, class := range []string{`""`, "shared"} {
		_, err := plan(t, "v1.35", "{storageClass: "+class+", addons: {sharedStorage: {enabled: true}}}", "{}")
		if err == nil || !strings.Contains(err.Error(), "addons.sharedStorage") {
			t.Errorf("storageClass %s: got %v", class, err)
		}
	}
}
