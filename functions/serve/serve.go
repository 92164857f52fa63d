// Package serve is the main program of every composition function.
package serve

import (
	"github.com/alecthomas/kong"
	function "github.com/crossplane/function-sdk-go"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/skerry-dev/skerry/internal/version"
)

// maxRequest holds 64 applications of the largest size, which gRPC's default does not.
const maxRequest = 64 << 20

// Main reads the flags that Crossplane gives every function, and serves fn.
func Main(name, description string, fn fnv1.FunctionRunnerServiceServer) {
	var flags struct {
		Network        string           `default:"tcp" help:"Network to listen on."`
		Address        string           `default:":9443" help:"Address to listen at."`
		TLSCertsDir    string           `env:"TLS_SERVER_CERTS_DIR" help:"Folder with tls.key, tls.crt and the clients' ca.crt."`
		Insecure       bool             `help:"Serve without TLS, as crossplane render expects."`
		MetricsAddress string           `default:":8080" help:"Address of the Prometheus metrics, or 0 for none."`
		Version        kong.VersionFlag `help:"Print the version."`
	}
	command := kong.Parse(&flags, kong.Name(name), kong.Description(description), kong.Vars{"version": version.Version})
	if flags.MetricsAddress == "0" {
		flags.MetricsAddress = ""
	}
	command.FatalIfErrorf(function.Serve(fn,
		function.Listen(flags.Network, flags.Address),
		function.MTLSCertificates(flags.TLSCertsDir),
		function.Insecure(flags.Insecure),
		function.MaxRecvMessageSize(maxRequest),
		function.WithMetricsServer(flags.MetricsAddress),
	))
}
