package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops"
)

type kubeconfigCommand struct {
	ops.HostFlags

	Name string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	accessFlags
	Renew bool `help:"Have kubectl ask for a new certificate whenever the last has ended. The kubeconfig then holds no credentials."`
}

func (c *kubeconfigCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	cluster, err := host.FindCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	status, err := ops.StatusOf[v1alpha1.KubernetesClusterStatus](cluster)
	if err != nil {
		return err
	}
	if c.Role != "" || c.TTL != 0 || c.Renew {
		return c.writeShortLived(ctx, host, cluster, streams)
	}
	if published, set, _ := unstructured.NestedBool(cluster.Object, "spec", "controlPlane", "adminKubeconfig"); set && !published {
		return fmt.Errorf("%s publishes no admin kubeconfig: ask for a short-lived one with --role", c.Name)
	}
	if status.KubeconfigSecret == "" {
		return fmt.Errorf("%s has no kubeconfig yet (%s): follow it with \"skerry status %[1]s --watch\"",
			c.Name, cmp.Or(printable(status.Message), "no status"))
	}

	secret := &corev1.Secret{}
	if err := host.Get(ctx, client.ObjectKey{Namespace: cluster.Owner().Namespace, Name: status.KubeconfigSecret}, secret); err != nil {
		return fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	if len(secret.Data[names.KubeconfigKey]) == 0 {
		return fmt.Errorf("the Secret %s has no key %s: try again when the cluster is Ready", secret.Name, names.KubeconfigKey)
	}
	kubeconfig, err := ops.ThroughProxy(secret.Data[names.KubeconfigKey], host.Config)
	if err != nil {
		return err
	}
	_, err = streams.Out.Write(kubeconfig)
	return err
}

func (c *kubeconfigCommand) writeShortLived(ctx context.Context, host *ops.Connection, cluster ops.Written, streams *Streams) error {
	pass, err := host.RequestAccess(ctx, cluster, c.Role, c.TTL)
	if err != nil {
		return err
	}
	user := pass.AuthInfo()
	if c.Renew {
		plugin, err := c.plugin(host, cluster)
		if err != nil {
			return err
		}
		if user, err = plugin.authInfo(), plugin.store(pass); err != nil {
			return err
		}
	}
	kubeconfig, err := host.Kubeconfig(cluster, pass, user)
	if err != nil {
		return err
	}
	streams.Notef("%s has the role %s until %s. To revoke that: kubectl delete clusteraccess -n %s %s",
		printable(pass.Spec.User), pass.Spec.Role, pass.Status.Expires.UTC().Format(time.RFC3339), pass.Namespace, pass.Name)
	_, err = streams.Out.Write(kubeconfig)
	return err
}

// accessFlags ask for a short-lived kubeconfig.
type accessFlags struct {
	Role string        `enum:",view,edit,admin" default:"" placeholder:"ROLE" help:"Ask for a short-lived kubeconfig with this role: view, edit or admin."`
	TTL  time.Duration `name:"ttl" help:"How long it lasts, up to 24h. The default is 8h, and that of the role is view."`
}
