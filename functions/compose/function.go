// Package compose is what Skerry's composition functions share. It turns
// Crossplane's request into typed input and a typed outcome into the response,
// so that each function is a plain Go function from one to the other.
package compose

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/skerry-dev/skerry/internal/names"
)

// TypeAccepted is a composite's condition that is false while its spec is refused.
const TypeAccepted = "Accepted"

// Crossplane drops a composite's events while its circuit breaker is open, so
// one that is on its way looks again sooner than one that has arrived.
const (
	readyTTL   = time.Minute
	unreadyTTL = 20 * time.Second
)

// An Outcome is what a function makes of its Input.
type Outcome struct {
	// Children are the composed resources. Crossplane deletes any that is missing.
	Children []Child
	// Status is the composite's status.
	Status any
	// Ready is true when the current spec is in force.
	Ready bool
	// Conditions are set on the composite and its claim.
	Conditions []Condition
	// Refusal says why the spec cannot be served. Children are then Input.Existing.
	Refusal error
}

// A Function serves Compose to Crossplane.
type Function struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	// Compose fails only on input that it cannot read. A spec that it cannot
	// serve is an Outcome with a Refusal, because a failure writes no status.
	Compose func(*Input) (Outcome, error)

	catalogs catalogCache
}

// RunFunction answers one request.
func (f *Function) RunFunction(_ context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	rsp, err := f.respond(req)
	if err != nil {
		rsp = response.To(req, unreadyTTL)
		response.Fatal(rsp, err)
	}
	return rsp, nil
}

func (f *Function) respond(req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	in, err := newInput(req, &f.catalogs)
	if err != nil {
		return nil, err
	}
	out, err := f.Compose(in)
	if err != nil {
		return nil, err
	}

	if out.Refusal != nil && len(out.Children) > 0 {
		// The provider sees only the children, and must not count on this cluster in a rollout.
		out.Children[0].Annotations[names.AnnotationRefused] = "true"
	}
	if !out.Ready && out.Refusal == nil && in.readyButForbidden() {
		out.Children = in.unwritable()
	}

	ttl := unreadyTTL
	if out.Ready {
		ttl = readyTTL
	}
	rsp := response.To(req, ttl)
	rsp.Requirements = &fnv1.Requirements{Resources: in.requirements}
	if rsp.Desired, err = desired(req.GetDesired(), in, out); err != nil {
		return nil, err
	}
	for _, c := range out.Conditions {
		set := response.ConditionUnknown
		switch c.Status {
		case "True":
			set = response.ConditionTrue
		case "False":
			set = response.ConditionFalse
		}
		set(rsp, c.Type, c.Reason).WithMessage(c.Message).TargetCompositeAndClaim()
	}
	if out.Refusal != nil {
		response.ConditionFalse(rsp, TypeAccepted, "Refused").WithMessage(out.Refusal.Error()).TargetCompositeAndClaim()
	} else {
		response.ConditionTrue(rsp, TypeAccepted, "Accepted").TargetCompositeAndClaim()
	}
	return rsp, nil
}

// desired adds the outcome to what earlier steps of the pipeline composed.
func desired(earlier *fnv1.State, in *Input, out Outcome) (*fnv1.State, error) {
	status, err := toValue(out.Status)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the status: %w", err)
	}
	composite := cmp.Or(proto.CloneOf(earlier.GetComposite()), &fnv1.Resource{})
	members := fields{}
	maps.Copy(members, composite.GetResource().GetFields())
	merged := fields{}
	maps.Copy(merged, members["status"].GetStructValue().GetFields())
	maps.Copy(merged, status.GetStructValue().GetFields())
	members["status"] = structValue(merged)
	// Crossplane writes its cached conditions back with this status. From a stale cache that
	// makes Ready flap, each write causing the next. With a version it is a conflict, and a retry.
	if version := in.Composite.Text("metadata", "resourceVersion"); version != "" {
		metadata := fields{"resourceVersion": structpb.NewStringValue(version)}
		maps.Copy(metadata, members["metadata"].GetStructValue().GetFields())
		members["metadata"] = structValue(metadata)
	}
	composite.Resource = &structpb.Struct{Fields: members}
	composite.Ready = readiness(out.Ready && composite.GetReady() != fnv1.Ready_READY_FALSE)

	state := &fnv1.State{Composite: composite, Resources: make(map[string]*fnv1.Resource, len(out.Children))}
	for key, resource := range earlier.GetResources() {
		state.Resources[key] = resource
		if resource.GetReady() != fnv1.Ready_READY_TRUE && composite.Ready == fnv1.Ready_READY_TRUE {
			state.Composite.Ready = fnv1.Ready_READY_UNSPECIFIED
		}
	}
	for _, child := range out.Children {
		resource, err := child.encode()
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", child.Key, err)
		}
		state.Resources[child.Key] = &fnv1.Resource{Resource: resource, Ready: readiness(in.Progress(child).Ready)}
	}
	return state, nil
}

func readiness(ready bool) fnv1.Ready {
	if ready {
		return fnv1.Ready_READY_TRUE
	}
	return fnv1.Ready_READY_FALSE
}
