package kubevirt

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	workers "github.com/skerry-dev/skerry/internal/host/kubevirt"
)

// serveConsoles answers, for every host's kubelet, the API server's requests
// for the logs of launcher pods. It returns its port on loopback.
func serveConsoles(ctx context.Context, guests *guests) (int32, error) {
	pair, err := pki.NewCA("kubelet")
	if err != nil {
		return 0, err
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return 0, fmt.Errorf("cannot load the kubelets' certificate: %w", err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	if err != nil {
		return 0, fmt.Errorf("cannot serve consoles: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", guests.serveLog)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return int32(listener.Addr().(*net.TCPAddr).AddrPort().Port()), nil
}

func (gs *guests) serveLog(w http.ResponseWriter, r *http.Request) {
	guest := gs.in(client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")})
	if guest == nil {
		http.Error(w, "the container is waiting to start", http.StatusBadRequest)
		return
	}
	if r.PathValue("container") != workers.ConsoleContainer {
		return
	}
	console, err := os.Open(guest.consolePath())
	if err != nil {
		return // The guest has written nothing yet.
	}
	defer console.Close()

	query := r.URL.Query()
	log, err := io.ReadAll(console)
	if count, invalid := strconv.Atoi(query.Get("tailLines")); invalid == nil && count >= 0 {
		lines := slices.Collect(bytes.Lines(log))
		log = bytes.Join(lines[max(0, len(lines)-count):], nil)
	}
	if limit, invalid := strconv.Atoi(query.Get("limitBytes")); invalid == nil && limit >= 0 {
		log = log[:min(limit, len(log))]
	}
	if err == nil {
		_, err = w.Write(log)
	}
	for err == nil && query.Get("follow") == "true" && http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(retryInterval):
			_, err = io.Copy(w, console)
		}
	}
}
