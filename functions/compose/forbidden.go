package compose

import (
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/skerry-dev/skerry/internal/names"
)

// Crossplane gives up at a child that it is forbidden to write, and leaves Ready
// as it was. Past an invalid child it goes on. A host validates before it asks
// its policies, so one answer in which every child is invalid clears Ready, and
// writes nothing. To leave the children out would delete them.

// readyButForbidden is true of a composite that says Ready although Crossplane gave up at a child.
func (in *Input) readyButForbidden() bool {
	synced := in.Composite.Condition(string(xpv2.TypeSynced))
	return in.Composite.Condition(string(xpv2.TypeReady)).Status == "True" &&
		synced.Status == "False" && strings.Contains(synced.Message, "cannot apply composed resource")
}

// unwritable returns the existing children, with a label that no host takes. Events quote it.
func (in *Input) unwritable() []Child {
	children := in.Existing()
	for _, child := range children {
		child.Labels[names.Prefix+"skip"] = "invalid on purpose, so that Ready is cleared: see the Synced condition"
	}
	return children
}
