// Package console is Skerry in a browser. It has no rights and no state of its
// own: each request reads and writes the host as its user, through package ops.
package console

import (
	"context"
	"embed"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/skerry-dev/skerry/internal/ops"
)

//go:embed assets templates
var files embed.FS

// A Login knows who sends a request.
type Login interface {
	// Routes serve everything under /login and /logout.
	Routes(mux *http.ServeMux)
	// User returns the sender's access to the host, and when that ends, if ever.
	User(r *http.Request) (host *ops.Connection, expires time.Time, err error)
	// Entry is where someone signs in and then comes back to a path. It is "" if only a link lets them in.
	Entry(path string) string
}

// New returns the console that browsers reach at an address.
func New(address *url.URL, login Login) http.Handler {
	s, mux := &server{login: login, secure: address.Scheme == "https"}, http.NewServeMux()
	login.Routes(mux)
	mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=300")
		http.FileServerFS(files).ServeHTTP(w, r)
	})

	mux.HandleFunc("GET /signed-out", s.signedOut)

	const cluster = "/clusters/{namespace}/{cluster}"
	for pattern, load := range map[string]handler{
		"GET /":                            notFound,
		"GET /{$}":                         listClusters,
		"GET /team":                        showTeams,
		"POST /team":                       chooseTeam,
		"GET /new":                         newCluster,
		"POST /edit":                       continueDraft,
		"POST /review":                     reviewDraft,
		"POST /apply":                      applyChange,
		"GET " + cluster:                   showCluster,
		"GET " + cluster + "/nodes/{node}": showBootLog,
		"GET " + cluster + "/edit":         editCluster,
		"GET " + cluster + "/upgrade":      chooseUpgrade,
		"GET " + cluster + "/upgrade/{to}": reviewUpgrade,
		"GET " + cluster + "/sleep":        reviewPower(true),
		"GET " + cluster + "/wake":         reviewPower(false),
		"GET " + cluster + "/delete":       confirmDeletion,
		"POST " + cluster + "/delete":      orShow(deleteCluster, confirmDeletion),
		"GET " + cluster + "/access":       showAccess,
		"POST " + cluster + "/access":      orShow(downloadKubeconfig, showAccess),
		"POST " + cluster + "/revoke":      orShow(revokeAccess, showAccess),
		"GET " + cluster + "/backups":      showClusterBackups,
		"POST " + cluster + "/backups":     orShow(backUp, showClusterBackups),
		"GET " + cluster + "/ml":           showStack,
		"POST " + cluster + "/ml":          orShow(reviewStack, showStack),

		"GET /backups": listBackups,
		"GET /backups/{namespace}/{backup}/restore":  confirmRestore,
		"POST /backups/{namespace}/{backup}/restore": orShow(restore, confirmRestore),
		"GET /backups/{namespace}/{backup}/clone":    nameClone,
		"POST /backups/{namespace}/{backup}/clone":   orShow(reviewClone, nameClone),

		"GET /gpus":           showGPUs,
		"GET /usage":          showUsage,
		"GET /usage.csv":      downloadUsage,
		"GET /ml":             listStacks,
		"GET /fleet":          forAdmins(showFleet),
		"POST /fleet/rollout": forAdmins(orShow(pauseRollout, showFleet)),
		"GET /fleet/doctor":   forAdmins(showDoctor),
	} {
		mux.Handle(pattern, s.serve(load))
	}
	return guard(address, mux)
}

// Serve answers until the context ends.
func Serve(ctx context.Context, listener net.Listener, console http.Handler) error {
	server := &http.Server{
		Handler: console, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
