// Package juju turns a Charmed Kubernetes bundle into a KubernetesCluster, and
// accounts for every part of the bundle that the cluster does not show.
package juju

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

// A Fate is what became of a part of the bundle.
type Fate string

// The fates that get a Note. What is carried over as it is gets none.
const (
	Provided   Fate = "provided"
	Changed    Fate = "warning"
	NotCarried Fate = "not carried over"
)

// A Note accounts for one part of the bundle.
type Note struct {
	Fate Fate
	// Path is where the part is in the bundle.
	Path   string
	Advice string
}

func (n Note) String() string { return fmt.Sprintf("%s: %s: %s", n.Fate, n.Path, n.Advice) }

// The most notes of one fate, and errors, that anyone would read.
const (
	maxNotes  = 1000
	maxErrors = 20
)

// A converter keeps its errors for the end, so that each step reads as a plain
// list of settings.
type converter struct {
	catalog *catalog.Catalog
	spec    v1alpha1.KubernetesClusterSpec
	notes   []Note
	errs    []error
	// counts has how many notes of each fate there were, past the limit too.
	counts map[Fate]int

	// machines and userData apply to every application.
	machines section
	userData string
	// cloudInits has what each text of user data became.
	cloudInits map[string]string
}

// Import converts a bundle. The cluster has the bundle's name, if it has one.
func Import(data []byte, cat *catalog.Catalog) (*v1alpha1.KubernetesCluster, []Note, error) {
	bundle, err := read(data)
	if err != nil {
		return nil, nil, err
	}
	c := &converter{catalog: cat, counts: map[Fate]int{}, cloudInits: map[string]string{}}
	c.spec.NodeGroups = map[string]infra.NodeGroup{}
	c.machines = c.section(bundle, "machines")
	c.userData = c.text(bundle, userDataKey)
	name := cmp.Or(dnsLabel(c.text(bundle, "name")), "charmed-kubernetes")

	applications := c.applications(bundle)
	if err := cmp.Or(errors.Join(c.errs...), checkKubernetes(applications)); err != nil {
		return nil, nil, err
	}
	for _, app := range applications {
		c.convert(app)
	}
	if len(c.spec.NodeGroups) == 0 {
		c.note(Changed, "applications", "there is no kubernetes-worker, and the control plane has no nodes here, so no pod could run: add a group to nodeGroups")
		if c.userData != "" {
			c.note(NotCarried, userDataKey, "%s", advice[userDataKey])
		}
	}
	c.relations(bundle, applications)
	if len(c.machines.fields) > 0 {
		c.note(NotCarried, "machines", "Skerry makes its own VMs; only the constraints of the workers' machines were used")
	}
	c.remainder(bundle, "Skerry has no such setting")
	if err := errors.Join(c.errs...); err != nil {
		return nil, nil, err
	}

	order := []Fate{Provided, Changed, NotCarried}
	for _, fate := range order {
		if more := c.counts[fate] - maxNotes; more > 0 {
			c.notes = append(c.notes, Note{fate, "the bundle", fmt.Sprintf("%d more notes of this kind are left out", more)})
		}
	}
	slices.SortStableFunc(c.notes, func(a, b Note) int { return slices.Index(order, a.Fate) - slices.Index(order, b.Fate) })
	return &v1alpha1.KubernetesCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "KubernetesCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       c.spec,
	}, c.notes, nil
}

func checkKubernetes(applications []application) error {
	if len(applications) == 0 {
		return errors.New("this is not a Juju bundle: it has no applications or services")
	}
	var charms []string
	for _, app := range applications {
		if app.role == roleControlPlane || app.role == roleWorker {
			return nil
		}
		charms = append(charms, app.charm)
	}
	return fmt.Errorf("this is not a Charmed Kubernetes bundle: it needs the charm kubernetes-control-plane, kubernetes-master or kubernetes-worker, and has %.300s",
		strings.Join(charms, ", "))
}

// relations accounts for each relation that has an end which was left behind.
func (c *converter) relations(bundle section, applications []application) {
	value := bundle.take("relations")
	relations, ok := value.([]any)
	if !ok && value != nil {
		c.fail("relations", "expected a list of pairs, such as [etcd:db, kubernetes-control-plane:etcd]")
	}
	wired, ours := 0, map[string]bool{}
	for _, app := range applications {
		ours[app.name] = app.role != roleOther
	}
	for _, relation := range relations {
		ends := c.list(section{fields: map[string]any{"relations": relation}}, "relations")
		if slices.ContainsFunc(ends, func(end string) bool { return !ours[applicationOf(end)] }) {
			c.note(NotCarried, "relations", "%.200s: connect these by hand, if you still need both", strings.Join(ends, " to "))
		} else {
			wired++
		}
	}
	if wired > 0 {
		c.note(Provided, "relations", "Skerry wires the cluster's own parts together, which covers %d of them", wired)
	}
}

// remainder accounts for the keys of a section that nothing took.
func (c *converter) remainder(s section, otherwise string) {
	for _, key := range s.keys() {
		c.note(NotCarried, s.pathOf(key), "%s", cmp.Or(advice[key], otherwise))
	}
}

func (c *converter) note(fate Fate, path, format string, args ...any) {
	if c.counts[fate]++; c.counts[fate] <= maxNotes {
		c.notes = append(c.notes, Note{Fate: fate, Path: path, Advice: fmt.Sprintf(format, args...)})
	}
}

func (c *converter) fail(path, format string, args ...any) {
	if len(c.errs) < maxErrors {
		c.errs = append(c.errs, fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...)))
	}
}

// dnsLabel turns "kubernetes worker" into kubernetes-worker.
func dnsLabel(text string) string {
	label := strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	return strings.TrimRight(label[:min(len(label), 63)], "-")
}
