// Package function times the cluster function against function-go-templating.
// Both run as the programs that they ship as, and are called over gRPC.
package function

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/test/must"
)

// production starts our function, and returns a cluster with most addons.
func production(b *testing.B) (fnv1.FunctionRunnerServiceClient, map[string]any) {
	source, err := programs.FindSource()
	must.Succeed(b, err)
	path := filepath.Join(source, "examples", "clusters", "production.yaml")
	if folder := os.Getenv("SKERRY_MANIFESTS"); folder != "" {
		path = filepath.Join(folder, "accepted", "hikube-production.yaml")
	}
	objects, err := render.Read(b.Context(), path, nil, "team", b.Logf)
	must.Succeed(b, err)
	return start(b, filepath.Join(source, "bin", "function-cluster"), "--metrics-address=0"), objects[len(objects)-1].Object
}

func BenchmarkNodeGroups(b *testing.B) {
	ours, composite := production(b)
	groups := composite["spec"].(map[string]any)["nodeGroups"].(map[string]any)
	group := groups[slices.Max(slices.Collect(maps.Keys(groups)))]
	for _, size := range []int{len(groups), 16, 32, 64} {
		for i := len(groups); i < size; i++ {
			groups[fmt.Sprint("group", i)] = group
		}
		b.Run(fmt.Sprint(size), timed(ours, requestFor(b, composite)))
	}
}

func BenchmarkAgainstTemplating(b *testing.B) {
	store, err := programs.Open(os.Stderr)
	must.Succeed(b, err)
	program, err := store.Tool(b.Context(), programs.GoTemplating)
	must.Succeed(b, err)
	// Its metrics port cannot be turned off, so it gets a network of its own.
	theirs := start(b, "unshare", "--map-root-user", "--net", program)
	ours, composite := production(b)

	request, templated := requestFor(b, composite), requestFor(b, composite)
	composed := call(b, ours, request)
	templated.Input = encode(b, map[string]any{
		"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate",
		"source": "Inline", "inline": map[string]any{"template": templateOf(b, composed)},
	})
	if diff := cmp.Diff(specs(composed), specs(call(b, theirs, templated))); diff != "" {
		b.Fatalf("the template composes other resources (-ours +theirs):\n%s", diff)
	}
	idle := replay(b, composed)
	race := func(b *testing.B) {
		// They take turns, so that all meet the same machine.
		var ourTimes, theirTimes, idleTimes []time.Duration
		for b.Loop() {
			ourTimes = append(ourTimes, timeCall(b, ours, request))
			theirTimes = append(theirTimes, timeCall(b, theirs, templated))
			idleTimes = append(idleTimes, timeCall(b, idle, request))
		}
		skerry, templating, transport := medianMilliseconds(ourTimes), medianMilliseconds(theirTimes), medianMilliseconds(idleTimes)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(skerry, "skerry-ms")
		b.ReportMetric(templating, "templating-ms")
		b.ReportMetric(transport, "transport-ms")
		b.ReportMetric(templating/skerry, "times-faster")
		b.ReportMetric((templating-transport)/(skerry-transport), "times-faster-less-transport")
	}
	b.Run("first_call", race)
	// Every later call also carries the children.
	request.Observed.Resources, templated.Observed.Resources = composed, composed
	b.Run("later_calls", race)
}

// templateOf writes out what our function composed. Such a template has
// nothing left to decide, so no real one could be faster.
func templateOf(b *testing.B, composed map[string]*fnv1.Resource) string {
	var documents []string
	for _, key := range slices.Sorted(maps.Keys(composed)) {
		object := composed[key].GetResource().AsMap()
		metadata := object["metadata"].(map[string]any)
		metadata["annotations"] = map[string]any{"gotemplating.fn.crossplane.io/composition-resource-name": key}
		text, err := yaml.Marshal(object)
		must.Succeed(b, err)
		documents = append(documents, strings.ReplaceAll(string(text), "{{", `{{"{{"}}`))
	}
	return strings.Join(documents, "---\n")
}

func specs(composed map[string]*fnv1.Resource) map[string]any {
	all := map[string]any{}
	for key, resource := range composed {
		all[key] = resource.GetResource().AsMap()["spec"]
	}
	return all
}

func start(b *testing.B, program string, flags ...string) fnv1.FunctionRunnerServiceClient {
	socket := filepath.Join(b.TempDir(), "socket")
	cmd := exec.CommandContext(b.Context(), program, append(flags, "--insecure", "--network=unix", "--address="+socket)...)
	must.Succeed(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // It is killed when the benchmark ends.
	return dial(b, socket)
}

// replay serves a function that does no work, and so times what any call costs.
func replay(b *testing.B, composed map[string]*fnv1.Resource) fnv1.FunctionRunnerServiceClient {
	socket := filepath.Join(b.TempDir(), "socket")
	listener, err := net.Listen("unix", socket)
	must.Succeed(b, err)
	server := grpc.NewServer()
	fnv1.RegisterFunctionRunnerServiceServer(server, canned{response: &fnv1.RunFunctionResponse{Desired: &fnv1.State{Resources: composed}}})
	go func() { _ = server.Serve(listener) }() // A fault shows in the calls.
	b.Cleanup(server.Stop)
	return dial(b, socket)
}

type canned struct {
	fnv1.UnimplementedFunctionRunnerServiceServer
	response *fnv1.RunFunctionResponse
}

func (c canned) RunFunction(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	return c.response, nil
}

func dial(b *testing.B, socket string) fnv1.FunctionRunnerServiceClient {
	connection, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must.Succeed(b, err)
	b.Cleanup(func() { _ = connection.Close() })
	return fnv1.NewFunctionRunnerServiceClient(connection)
}

func requestFor(b *testing.B, composite map[string]any) *fnv1.RunFunctionRequest {
	return &fnv1.RunFunctionRequest{
		Observed:          &fnv1.State{Composite: &fnv1.Resource{Resource: encode(b, composite)}},
		RequiredResources: map[string]*fnv1.Resources{compose.RequiredCatalog: {}},
	}
}

func encode(b *testing.B, object map[string]any) *structpb.Struct {
	data, err := json.Marshal(object)
	must.Succeed(b, err)
	encoded := &structpb.Struct{}
	must.Succeed(b, encoded.UnmarshalJSON(data))
	return encoded
}

func call(b *testing.B, function fnv1.FunctionRunnerServiceClient, request *fnv1.RunFunctionRequest) map[string]*fnv1.Resource {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	response, err := function.RunFunction(ctx, request, grpc.WaitForReady(true))
	must.Succeed(b, err)
	composed := response.GetDesired().GetResources()
	if len(composed) == 0 {
		b.Fatalf("nothing was composed: %v %v", response.GetResults(), response.GetConditions())
	}
	return composed
}

func timed(function fnv1.FunctionRunnerServiceClient, request *fnv1.RunFunctionRequest) func(*testing.B) {
	return func(b *testing.B) {
		var took []time.Duration
		for b.Loop() {
			took = append(took, timeCall(b, function, request))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(medianMilliseconds(took), "median-ms")
		b.ReportMetric(float64(len(call(b, function, request))), "resources")
	}
}

func timeCall(b *testing.B, function fnv1.FunctionRunnerServiceClient, request *fnv1.RunFunctionRequest) time.Duration {
	began := time.Now()
	call(b, function, request)
	return time.Since(began)
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()) / 1000
}
