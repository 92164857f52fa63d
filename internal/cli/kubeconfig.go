package cli

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

type kubeconfigCommand struct {
	hostFlags

	Name string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
}

func (c *kubeconfigCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	cluster, err := host.findCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	status, err := statusOf[v1alpha1.KubernetesClusterStatus](cluster)
	if err != nil {
		return err
	}
	if status.KubeconfigSecret == "" {
		return fmt.Errorf("%s has no kubeconfig yet (%s): follow it with \"skerry status %[1]s --watch\"",
			c.Name, cmp.Or(status.Message, "no status"))
	}

	secret := &corev1.Secret{}
	if err := host.Get(ctx, client.ObjectKey{Namespace: cluster.owner().Namespace, Name: status.KubeconfigSecret}, secret); err != nil {
		return fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	if len(secret.Data[names.KubeconfigKey]) == 0 {
		return fmt.Errorf("the Secret %s has no key %s: try again when the cluster is Ready", secret.Name, names.KubeconfigKey)
	}
	_, err = streams.Out.Write(secret.Data[names.KubeconfigKey])
	return err
}
