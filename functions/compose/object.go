package compose

import (
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
)

// An Object is a resource as Crossplane observed it. It is decoded piece by
// piece, because most of a request, such as every chart's values, is never read.
// The zero Object is one that does not exist.
type Object struct{ fields *structpb.Struct }

// Exists reports whether the resource was observed.
func (o Object) Exists() bool { return o.fields != nil }

// Decode reads the field at path. Where there is none, into stays as it is.
func (o Object) Decode(into any, path ...string) error {
	value := o.at(path...)
	if value == nil {
		return nil
	}
	data, err := json.Marshal(value.AsInterface())
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s of %s %s: %w", strings.Join(path, "."), o.Text("kind"), o.Text("metadata", "name"), err)
	}
	return nil
}

// Text returns the string at path, or "".
func (o Object) Text(path ...string) string { return o.at(path...).GetStringValue() }

// Generation returns the generation of the resource's spec.
func (o Object) Generation() int64 { return int64(o.at("metadata", "generation").GetNumberValue()) }

// A Condition is the part of a status condition that functions read.
type Condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

// Conditions returns the resource's status conditions.
func (o Object) Conditions() []Condition {
	var conditions []Condition
	for _, value := range o.at("status", "conditions").GetListValue().GetValues() {
		c := Object{value.GetStructValue()}
		conditions = append(conditions, Condition{
			Type: c.Text("type"), Status: c.Text("status"), Reason: c.Text("reason"), Message: c.Text("message"),
			ObservedGeneration: int64(c.at("observedGeneration").GetNumberValue()),
		})
	}
	return conditions
}

// Condition returns the status condition of a type, or the zero one.
func (o Object) Condition(conditionType string) Condition {
	for _, c := range o.Conditions() {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

func (o Object) at(path ...string) *structpb.Value {
	if o.fields == nil {
		return nil
	}
	value := structpb.NewStructValue(o.fields)
	for _, field := range path {
		value = value.GetStructValue().GetFields()[field]
	}
	return value
}
