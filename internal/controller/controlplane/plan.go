package controlplane

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/planner/hibernation"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
)

const (
	// retryTaken is how often a name that has another owner is looked at, since
	// objects that Skerry did not make are not watched.
	retryTaken = 15 * time.Second
	// minExpiryWait bounds the looks at a certificate that is about to expire, or has.
	minExpiryWait = 5 * time.Second
)

// A plan is what to write now, and why the rest has to wait.
type plan struct {
	record                      record
	onHost, atHome              writes
	bindings                    oidc.Changes
	claim, newKey, firstRestore bool
	kubeconfig                  []byte
	backends                    int
	routes                      routePlan

	upgrade upgrade.Decision
	// obstacles keep the spec from being in force until somebody acts.
	obstacles []string
	pending   []string
	// requeue is when the plan changes with no event to tell, or zero.
	requeue time.Time
}

func (p *plan) idle() bool {
	return p.onHost.none() && p.atHome.none() && p.bindings.None() && !p.claim && !p.newKey && !p.firstRestore
}

func (p *plan) inForce() bool {
	return !p.onHost.outdated && !p.atHome.outdated && p.bindings.None() && !p.claim && !p.newKey
}

func (p *plan) requeueAt(t time.Time) {
	if !t.IsZero() && (p.requeue.IsZero() || t.Before(p.requeue)) {
		p.requeue = t
	}
}

func decide(s *snapshot) (*plan, error) {
	if s.lost != "" && s.restore == "" {
		// Kamaji's Secrets are not watched, and somebody may put them back.
		return &plan{record: s.record, obstacles: []string{s.lost}, requeue: s.now.Add(retryTaken)}, nil
	}
	p := &plan{record: s.record, claim: !s.claims.Recorded}
	p.decideRestore(s)
	p.decidePower(s)
	p.decideEncryption(s)
	p.decideVersion(s)
	if s.polled != nil {
		p.bindings = oidc.Compare(s.spec.OIDC, s.polled.Bindings, s.accesses...)
		if claims := s.polled.ClaimsWithoutVolume; len(claims) > 0 {
			p.obstacles = append(p.obstacles, "the host no longer has the volume of the claim "+rollout.Some(claims)+": restore a backup, or delete the claim")
		}
	}
	if len(s.refusals) > 0 {
		p.obstacles = append(p.obstacles, strings.Join(s.refusals, "; ")+": choose another host name")
		p.requeueAt(s.now.Add(retryTaken))
	}
	if expiry := s.pki.Expiry.Time; !expiry.IsZero() {
		// A renewal shows in no watched object for certain.
		p.requeueAt(s.now.Add(max(expiry.Sub(s.now)/4, minExpiryWait)))
	}
	if err := p.decideKubeconfigs(s); err != nil {
		return nil, err
	}

	l := layout{
		place: s.place, spec: s.spec, site: s.site, record: p.record, existing: s.tcp,
		hadFlags: s.hadFlags, usesGateway: s.site.Ingress.Gateway != nil || slices.ContainsFunc(s.parts, isGatewayRoute),
		spelledOut: s.spelledOutHosts(), backends: s.backends(),
		credentialsSecret: s.access.CredentialsSecret, credentialsRevision: s.access.CredentialsRevision,
	}
	l.apiHosts, l.routedHosts = s.grantedHosts()
	p.backends = len(l.backends)
	p.decideRoutes(s, l)
	wanted, err := l.objects(p.routes.apply)
	if err != nil {
		return nil, err
	}
	existing := slices.DeleteFunc(slices.Clone(s.parts), func(o client.Object) bool { return slices.Contains(p.routes.keep, o) })
	if s.tcp != nil {
		existing = append([]client.Object{s.tcp}, existing...)
	}
	p.onHost, err = compare(wanted, existing)
	return p, err
}

// desiredPower returns what the hibernation spec asks for, and the record that says since when it has been in force.
func (s *snapshot) desiredPower() (record, hibernation.DesiredPower, error) {
	r := s.record
	if len(s.spec.Hibernation.Schedules) == 0 {
		r.hibernation = ""
	} else if hash := hashOf(s.spec.Hibernation); hash != r.hibernation {
		r.hibernation, r.hibernationSince = hash, s.now
	}
	desired, err := hibernation.At(s.spec.Hibernation, r.hibernationSince, s.now)
	return r, desired, err
}

func (p *plan) decidePower(s *snapshot) {
	var desired hibernation.DesiredPower
	var err error
	if p.record, desired, err = s.desiredPower(); err != nil {
		p.obstacles = append(p.obstacles, err.Error())
	}
	p.requeueAt(desired.Next)

	if s.restore != "" && s.tcp == nil {
		p.record.power = infra.PowerAsleep // No API may start on the empty datastore.
		return
	}

	// A cluster without VMs has no webhook pods left to lose.
	blocked := false
	if desired.Asleep && s.restore == "" && s.record.power == infra.PowerAwake && len(s.kubelets) > 0 {
		switch blocked = true; {
		case s.polled == nil:
			p.obstacles = append(p.obstacles, "hibernation waits for the tenant's API, to check that no admission webhook would keep the cluster from waking")
		case s.polled.Blocker != "":
			p.obstacles = append(p.obstacles, "hibernation is refused: "+s.polled.Blocker)
		default:
			blocked = false
		}
	}
	p.record.power = hibernation.Next(hibernation.Snapshot{
		Power: s.record.power, WantAsleep: desired.Asleep || s.restore != "", Blocked: blocked,
		VMs: len(s.kubelets), Serving: s.tcp != nil && s.tcp.Serving(),
	})
}

func (p *plan) decideVersion(s *snapshot) {
	gate, err := maintenance.At(s.spec.Maintenance, s.now)
	if err != nil {
		p.obstacles = append(p.obstacles, err.Error())
	}
	// Kamaji calls a sleeping control plane upgraded although no API server has run the new minor.
	awake := s.record.power == infra.PowerAwake && p.record.power == infra.PowerAwake
	from := upgrade.Snapshot{
		Target:       catalog.Minor(s.spec.Version),
		Offered:      upgrade.Offered(s.site, s.spec.Version),
		TakePatch:    gate.AllowsCatalogChanges() || s.spec.Maintenance.Refresh != s.record.refresh,
		ControlPlane: s.record.version,
		Settled:      awake && s.tcp != nil && s.tcp.Settled(),
		Nodes:        s.record.nodeVersion,
		Kubelets:     s.kubelets,
		AddonBehind:  upgrade.AddonBehind(s.site, s.record.version, s.addons),
	}
	p.upgrade = upgrade.Next(from)
	p.record.version, p.record.nodeVersion = p.upgrade.ControlPlane, p.upgrade.Nodes
	p.decideRequests(s, from.TakePatch, gate)

	switch stage := p.upgrade.Stage; {
	case stage == upgrade.Done:
		p.record.refresh = s.spec.Maintenance.Refresh
	case stage == upgrade.Refused:
		p.obstacles = append(p.obstacles, p.upgrade.Message)
	case !awake:
		p.pending = append(p.pending, "the upgrade to "+s.spec.Version+" waits for the cluster to wake")
	case stage == upgrade.WaitingForAddon:
		p.requeueAt(s.now.Add(recheck))
	case stage == upgrade.PatchPending && !from.TakePatch:
		p.pending = append(p.pending, "the control plane's update to "+p.upgrade.Message)
		p.requeueAt(gate.NextOpen)
	}
}

// decideRequests takes up the Catalog's CPU overcommit. That restarts the API's
// pods, so it waits for maintenance unless they restart anyway or none is ready.
func (p *plan) decideRequests(s *snapshot, inMaintenance bool, gate maintenance.Gate) {
	switch ratio := s.site.ControlPlanes.CPUOvercommit; {
	case ratio == s.record.cpuOvercommit:
	case inMaintenance || s.tcp == nil || !s.tcp.Serving() || p.record.version != s.record.version:
		p.record.cpuOvercommit = ratio
	default:
		p.pending = append(p.pending, fmt.Sprintf("the change of its CPU requests to 1/%d of its limits", ratio))
		p.requeueAt(gate.NextOpen)
	}
}

// decideKubeconfigs leaves what is published alone while there is nothing good to replace it with.
func (p *plan) decideKubeconfigs(s *snapshot) (err error) {
	if !s.hasCredentials() || s.access.Endpoint == "" || s.restore != "" {
		return nil
	}
	if p.kubeconfig, err = s.pki.Admin.Kubeconfig(s.name, s.access.Endpoint); err != nil {
		return fmt.Errorf("cannot write a kubeconfig: %w", err)
	}
	var wanted []client.Object
	for _, target := range s.spec.KubeconfigSecrets {
		if slices.Contains(s.takenSecrets, target.Name) {
			if !target.Optional {
				p.obstacles = append(p.obstacles, "the kubeconfig is not published, since Secret "+target.Name+" has another owner: delete that Secret, or give the cluster another name")
			}
			p.requeueAt(s.now.Add(retryTaken))
			continue
		}
		wanted = append(wanted, s.kubeconfigSecret(target, p.kubeconfig))
	}
	if p.atHome, err = publish(wanted, s.published); len(p.atHome.apply) > 0 {
		p.requeueAt(s.now.Add(recheck)) // Losing a name to another cluster brings no event.
	}
	return err
}

// publish never writes over a Secret that another cluster has made since it was
// found missing. An apply that has a resource version creates what is missing,
// and conflicts with any other version.
func publish(wanted, published []client.Object) (writes, error) {
	const neverStored = "1" // The revision of an empty datastore.
	wanted, err := withKinds(wanted)
	if err != nil {
		return writes{}, err
	}
	w, err := compare(wanted, published)
	for _, secret := range w.apply {
		secret.SetResourceVersion(neverStored)
		if i := slices.IndexFunc(published, func(o client.Object) bool { return o.GetName() == secret.GetName() }); i >= 0 {
			secret.SetResourceVersion(published[i].GetResourceVersion())
		}
	}
	return w, err
}
