package gpu

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

const l40s = "nvidia.com/AD102GL_L40S"

var (
	l40sDevice = catalogv1.GPUModel{PCIVendorSelector: "10DE:26B9"}
	ours       = virtv1.PciHostDevice{ResourceName: l40s, PCIVendorSelector: "10DE:26B9"}
	theirs     = virtv1.PciHostDevice{ResourceName: l40s, PCIVendorSelector: "10DE:26B9", ExternalResourceProvider: true}
	variant    = virtv1.PciHostDevice{ResourceName: l40s, PCIVendorSelector: "10DE:26BA"}
	nic        = virtv1.PciHostDevice{ResourceName: "example.com/nic", PCIVendorSelector: "8086:1572"}
)

func listing(devices ...virtv1.PciHostDevice) *virtv1.PermittedHostDevices {
	return &virtv1.PermittedHostDevices{PciHostDevices: devices}
}

func TestOnlyWhatSkerryAddedIsRemoved(t *testing.T) {
	type section = *virtv1.PermittedHostDevices
	cases := map[string]struct {
		before, held, after section
		// edited replaces the list while the model is held.
		edited section
		inUse  bool
	}{
		"no section comes back as none":    {held: listing(ours)},
		"an empty section stays":           {before: listing(), held: listing(ours), after: listing()},
		"another device stays":             {before: listing(nic), held: listing(nic, ours), after: listing(nic)},
		"and one that came meanwhile":      {held: listing(ours), edited: listing(ours, nic), after: listing(nic)},
		"an admin's entry for the model":   {before: listing(ours), held: listing(ours), after: listing(ours)},
		"which is not corrected either":    {before: listing(theirs), held: listing(theirs), after: listing(theirs)},
		"an entry that an admin edited":    {held: listing(ours), edited: listing(theirs), after: listing(theirs)},
		"a second selector for the model":  {held: listing(ours), edited: listing(variant, ours), after: listing(variant)},
		"an entry that some VM still uses": {held: listing(ours), inUse: true, after: listing(ours)},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			kubevirt := &virtv1.KubeVirt{}
			list := &kubevirt.Spec.Configuration.PermittedHostDevices
			expect := func(when string, want section) {
				t.Helper()
				if diff := cmp.Diff(want, *list, cmpopts.EquateEmpty()); diff != "" {
					t.Errorf("%s (-want +got):\n%s", when, diff)
				}
			}
			*list = c.before
			for _, holder := range []string{"a", "b", "a"} {
				if err := PermitsOf(kubevirt).Hold(l40s, l40sDevice, holder); err != nil {
					t.Fatal(err)
				}
			}
			PermitsOf(kubevirt).Release(l40s, "a")
			PermitsOf(kubevirt).Prune(nil)
			expect("with one holder left", c.held)

			if c.edited != nil {
				*list = c.edited
			}
			PermitsOf(kubevirt).Release(l40s, "b")
			PermitsOf(kubevirt).Prune(map[string]bool{l40s: c.inUse})
			expect("with none", c.after)
			if record, kept := kubevirt.Annotations[AnnotationPermits]; kept != c.inUse {
				t.Errorf("the record is %q", record)
			}
		})
	}
}

func TestAnEntryFollowsTheCatalog(t *testing.T) {
	kubevirt := &virtv1.KubeVirt{}
	for _, device := range []catalogv1.GPUModel{l40sDevice, {MDevNameSelector: "NVIDIA L40S-12C"}} {
		if err := PermitsOf(kubevirt).Hold(l40s, device, "a"); err != nil {
			t.Fatal(err)
		}
	}
	want := &virtv1.PermittedHostDevices{MediatedDevices: []virtv1.MediatedHostDevice{{ResourceName: l40s, MDEVNameSelector: "NVIDIA L40S-12C"}}}
	if diff := cmp.Diff(want, kubevirt.Spec.Configuration.PermittedHostDevices, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestADeviceIsNotTakenFromAnotherName(t *testing.T) {
	kubevirt := &virtv1.KubeVirt{}
	kubevirt.Spec.Configuration.PermittedHostDevices = listing(virtv1.PciHostDevice{ResourceName: "example.com/l40s", PCIVendorSelector: "10de:26b9"})
	before := kubevirt.DeepCopy()
	if err := PermitsOf(kubevirt).Hold(l40s, l40sDevice, "a"); err == nil {
		t.Error("the hold was granted")
	}
	if diff := cmp.Diff(before, kubevirt); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}
