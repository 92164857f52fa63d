package addon

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// hostReader returns what reads an Addon's inputs on the host. One that a team may
// have written gets only the team's own Secrets: any other could be copied into
// its cluster, the keys of Kamaji's CAs among them.
func (c *Controller) hostReader(a scope.Addon) client.Reader {
	if a.GetNamespace() != "" && strings.HasPrefix(a.GetName(), names.TeamPrefix) {
		return teamReader{c.live}
	}
	return c.live
}

type teamReader struct{ client.Reader }

func (r teamReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if _, isSecret := into.(*corev1.Secret); isSecret && !strings.HasPrefix(key.Name, names.TeamPrefix) {
		return fmt.Errorf("a team's Addon reads only Secrets whose names start with %q", names.TeamPrefix)
	}
	return r.Reader.Get(ctx, key, into, options...)
}
