package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A component is a part of the ML stack that people choose. Its database and store follow from the choice.
type component struct {
	Key, Name, Purpose string
	database, store    bool

	// Chosen is the switch, which differs from Enabled in a form that was refused.
	Enabled, Chosen bool
	Status          v1alpha1.MLComponentStatus
}

var components = []component{
	{Key: "jupyterHub", Name: "JupyterHub", Purpose: "Notebooks, with or without GPUs", database: true},
	{Key: "mlFlow", Name: "MLflow", Purpose: "Experiments and a model registry", database: true, store: true},
	{Key: "airFlow", Name: "Airflow", Purpose: "Pipelines, each task in its own pod", database: true, store: true},
	{Key: "kubeRay", Name: "KubeRay", Purpose: "Ray clusters and distributed jobs"},
	{Key: "kserve", Name: "KServe", Purpose: "Model serving", store: true},
}

// A stack is an MLCluster as pages show it.
type stack struct {
	ops.Summary
	Team, Cluster, Path, Domain string
	Components                  []component
	// Support holds the databases, stores and operators that the components need.
	Support  []v1alpha1.MLComponentStatus
	Warnings []string

	object ops.Written
}

func stackOf(object ops.Written) (*stack, error) {
	status, err := ops.StatusOf[v1alpha1.MLStatus](object)
	s := &stack{
		Summary: object.Summary(), Path: pathOf(object.Unstructured), Domain: object.Text("spec", "mlBaseDomain"),
		Components: slices.Clone(components), Warnings: status.Warnings, object: object,
	}
	s.Team, s.Cluster, _ = targetOf(object)
	for i, c := range s.Components {
		s.Components[i].Enabled, _, _ = unstructured.NestedBool(object.Object, "spec", c.Key, "enabled")
	}
	for _, row := range status.Components {
		if i := slices.IndexFunc(components, func(c component) bool { return c.Key == row.Name }); i >= 0 {
			s.Components[i].Status = row
		} else {
			s.Support = append(s.Support, row)
		}
	}
	return s, err
}

// targetOf has no name for a stack on the host itself.
func targetOf(stack ops.Written) (namespace, name, kind string) {
	ref := func(field string) string { return stack.Text("spec", "clusterRef", field) }
	return cmp.Or(stack.GetNamespace(), ref("namespace")), ref("name"), ref("kind")
}

func (v *visit) stacks(namespace string) (stacks []*stack, err error) {
	if v.Admin {
		namespace = "" // An admin's stack has no namespace of its own.
	}
	objects, err := v.host.ListOf(v.Context(), namespace, schema.SourceMLCluster)
	for _, object := range objects {
		s, err := stackOf(object)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, s)
	}
	return stacks, err
}

func listStacks(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	stacks, stacksErr := v.stacks(v.Team)
	clusters, err := v.clusters()
	return &page{template: "stacks", Title: "Machine learning", Section: "ml", Live: true, Data: struct {
		Stacks  []*stack
		Without []*cluster
	}{stacks, slices.DeleteFunc(clusters, func(c *cluster) bool { return slices.ContainsFunc(stacks, c.runs) })}}, cmp.Or(stacksErr, err)
}

func (c *cluster) runs(s *stack) bool {
	namespace, name, kind := targetOf(s.object)
	return namespace == c.Team && c.isNamed(name, kind)
}

// stack returns the path's cluster and its stack, which has no object until it is created.
func (v *visit) stack() (*cluster, *stack, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, nil, err
	}
	stacks, err := v.stacks(c.Team)
	if i := slices.IndexFunc(stacks, c.runs); i >= 0 {
		return c, stacks[i], err
	}
	return c, &stack{Components: slices.Clone(components)}, err
}

func showStack(v *visit) (*page, error) {
	c, s, err := v.stack()
	if err != nil {
		return nil, err
	}
	data := struct {
		tab
		Stack *stack
		// Base is what the form's switches were drawn from.
		Base string
	}{tab: tab{c, "ml"}, Stack: s}
	if s.object.Unstructured != nil {
		data.Base = yamlOf(s.object.Manifest())
	}
	refused := v.Method == http.MethodPost
	if refused {
		s.Domain = v.FormValue("domain")
	}
	for i, component := range s.Components {
		s.Components[i].Chosen = v.Form.Has(component.Key) && refused || component.Enabled && !refused
	}
	return c.page("stack", data), nil
}

func reviewStack(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	change := ops.Change{Next: &unstructured.Unstructured{}}
	var errs []error
	set := func(value any, path ...string) {
		errs = append(errs, unstructured.SetNestedField(change.Next.Object, value, append([]string{"spec"}, path...)...))
	}
	if base := v.FormValue("base"); base == "" {
		change.Next.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(schema.SourceMLCluster))
		change.Next.SetNamespace(c.Team)
		change.Next.SetName(c.Name)
		set(map[string]any{"name": c.Name, "kind": c.Kind}, "clusterRef")
	} else if change, err = v.change(base); err != nil {
		return nil, err
	}
	on := func(path ...string) bool {
		enabled, _, _ := unstructured.NestedBool(change.Next.Object, slices.Concat([]string{"spec"}, path, []string{"enabled"})...)
		return enabled
	}
	toggle := func(key string, enabled bool) {
		if enabled != on(key) {
			set(enabled, key, "enabled")
		}
	}
	if domain := strings.TrimSpace(v.FormValue("domain")); domain != "" {
		set(domain, "mlBaseDomain")
	} else {
		unstructured.RemoveNestedField(change.Next.Object, "spec", "mlBaseDomain")
	}
	database, store, added := false, false, false
	for _, component := range components {
		enabled := v.Form.Has(component.Key)
		_, logVolume, _ := unstructured.NestedFieldNoCopy(change.Next.Object, "spec", component.Key, "logVolumeSize")
		needsStore := enabled && component.store && !on(component.Key, "externalS3") && !logVolume
		database = database || enabled && component.database && !on(component.Key, "externalDatabase")
		store, added = store || needsStore, added || needsStore && !on(component.Key)
		toggle(component.Key, enabled)
	}
	toggle("postgreSQL", database)
	// Airflow can do without a store, so one that was left off stays off until a new component needs it.
	toggle("minIO", store && (added || on("minIO")))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return v.review("Changes to the ML stack", change, "")
}
