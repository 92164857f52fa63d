package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"syscall"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// enter sets up the new namespaces, and starts the servers that need no host.
func (s *supervisor) enter() error {
	if err := s.mount(); err != nil {
		return fmt.Errorf("cannot set up the sandbox's mounts: %w%s", err, namespaceHint)
	}
	if err := network.Setup(); err != nil {
		return err
	}
	address, addressErr := url.Parse(s.State.ProxyURL)
	proxy, proxyErr := net.FileListener(os.NewFile(proxyFD, "proxy"))
	images, imagesErr := net.Listen("tcp", control.Registry)
	requests, requestsErr := net.Listen("tcp", control.Supervisor)
	if err := errors.Join(addressErr, proxyErr, imagesErr, requestsErr); err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	network.Serve(proxy, network.Proxy(address.User))
	network.Serve(images, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	network.Serve(requests, s.handler())
	return nil
}

// mount gives the sandbox its own processes to see, and its own resolver to ask.
func (s *supervisor) mount() error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return err
	}
	if s.Overlay != "" {
		if err := syscall.Mount("overlay", "/usr", "overlay", syscall.MS_RDONLY, "lowerdir="+s.Overlay+":/usr"); err != nil {
			s.step("Doing without the packages that were fetched, which cannot be laid over /usr: " + err.Error())
		}
	}
	resolver := s.Dir.Run("resolv.conf")
	if err := os.WriteFile(resolver, fmt.Appendln(nil, "nameserver", network.Gateway), 0o600); err != nil {
		return err
	}
	return syscall.Mount(resolver, "/etc/resolv.conf", "", syscall.MS_BIND, "")
}

// handler serves the requests of package control.
func (s *supervisor) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /programs", func(w http.ResponseWriter, req *http.Request) {
		_ = json.NewEncoder(w).Encode(s.processes.List(req.FormValue("name")))
	})
	mux.HandleFunc("POST /programs", func(w http.ResponseWriter, req *http.Request) {
		if err := s.processes.Do(process.Action(req.FormValue("action")), req.FormValue("name")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	return mux
}
