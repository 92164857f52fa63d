// Package provider assembles provider-skerry from its controllers.
package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	xpcontroller "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/gate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	configcontroller "github.com/skerry-dev/skerry/internal/controller/config"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Settings are the provider's flags.
type Settings struct {
	Debug          bool          `short:"d" help:"Log every reconcile."`
	Namespace      string        `default:"crossplane-system" env:"POD_NAMESPACE" help:"Namespace of the provider's lease and records."`
	LeaderElection bool          `default:"true" negatable:"" env:"LEADER_ELECTION" help:"Act only while holding the lease."`
	LeaseDuration  time.Duration `default:"30s" help:"How long a dead leader keeps the lease."`
	MetricsAddress string        `default:":8080" help:"Address of the Prometheus metrics, or 0 for none."`
	HealthAddress  string        `default:":8081" help:"Address of /healthz and /readyz, or 0 for none."`
	ProfileAddress string        `help:"Address of /debug/pprof. By default there is none."`
	Workers        int           `default:"16" help:"Resources of one kind that are reconciled at once."`
	Resync         time.Duration `default:"10m" help:"How often a resource is looked at when nothing wakes it."`
	BreakerBurst   int           `name:"circuit-breaker-burst" default:"100" help:"Crossplane's flag of this name. Status updates are paced to keep within it."`
	PollInterval   time.Duration `name:"survey-interval" default:"30s" help:"How often each tenant is asked for its tunnel, OIDC bindings and ingress hosts."`
}

// Run runs the provider until ctx ends.
func Run(ctx context.Context, settings Settings) error {
	logger := zap.New(zap.UseDevMode(settings.Debug))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find the cluster to run in: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	mgr, options, err := setup.NewManager(ctx, restConfig, settings.managerOptions())
	if err != nil {
		return err
	}
	recorder := managed.NewMRMetricRecorder()
	metrics.Registry.MustRegister(recorder)
	options.Metrics, options.Namespace = recorder, settings.Namespace
	options.Workers, options.Resync = settings.Workers, settings.Resync
	options.Breakers, options.CatchUp = setup.NewBreakers(settings.BreakerBurst), true

	// Safe start: a scope's controllers begin once the admin has activated its kinds.
	active := new(gate.Gate[schema.GroupVersionKind])
	all := controllers(settings)
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		active.Register(func() {
			if err := start(ctx, mgr, options, s, all); err != nil {
				stop(startError{err})
			}
		}, append(s.GVKs(), catalogv1alpha1.GroupVersion.WithKind(catalogv1alpha1.Kind), catalogv1alpha1.GroupVersion.WithKind(catalogv1alpha1.GPUReservationKind),
			catalogv1alpha1.GroupVersion.WithKind(catalogv1alpha1.RevisionKind), infra.GroupVersion.WithKind(infra.HostCapacityKind),
			v1alpha1.GroupVersion.WithKind(v1alpha1.ClusterAccessKind), v1alpha1.GroupVersion.WithKind(v1alpha1.ClusterBackupKind), v1alpha1.GroupVersion.WithKind(v1alpha1.ClusterRestoreKind))...)
	}
	if err := errors.Join(
		customresourcesgate.Setup(mgr, xpcontroller.Options{Logger: options.Log, Gate: active}),
		configcontroller.SetupCredentials(mgr, options),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	); err != nil {
		return fmt.Errorf("cannot set the provider up: %w", err)
	}

	err = mgr.Start(ctx)
	if failed, ok := errors.AsType[startError](context.Cause(ctx)); ok {
		return failed
	}
	return err
}

type startError struct{ error }

func start(ctx context.Context, mgr manager.Manager, options setup.Options, s scope.Scope, all []setup.Controller) error {
	if err := s.Index(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("cannot index the %s resources: %w", s.Name, err)
	}
	for _, add := range all {
		if err := add(mgr, options, s); err != nil {
			return fmt.Errorf("cannot start a controller of the %s resources: %w", s.Name, err)
		}
	}
	return nil
}

func (s Settings) managerOptions() manager.Options {
	return manager.Options{
		Metrics:                       metricsserver.Options{BindAddress: s.MetricsAddress},
		HealthProbeBindAddress:        s.HealthAddress,
		PprofBindAddress:              s.ProfileAddress,
		LeaderElection:                s.LeaderElection,
		LeaderElectionID:              "provider-skerry",
		LeaderElectionNamespace:       s.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &s.LeaseDuration,
		RenewDeadline:                 new(s.LeaseDuration * 2 / 3),
		RetryPeriod:                   new(s.LeaseDuration / 10),
	}
}
