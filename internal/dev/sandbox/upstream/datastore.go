package upstream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

const dataStore = "default"

const dataStoreManifest = `
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata: {name: ` + dataStore + `}
spec:
  driver: etcd
  endpoints: [%q]
  tlsConfig:
    certificateAuthority: {certificate: {content: %s}, privateKey: {content: %s}}
    clientCertificate: {certificate: {content: %s}, privateKey: {content: %s}}
`

// startDataStore runs an etcd that, as in Kamaji's own chart, confines each
// control plane to its prefix by the name in its certificate.
func (i Installation) startDataStore(ctx context.Context) error {
	ca, err := pki.NewCA("datastore")
	if err != nil {
		return err
	}
	root, rootErr := ca.Issue(pki.Subject{Name: "root"})
	certs, certsErr := i.issue(ca, "datastore", network.Gateway.String())
	if err := errors.Join(rootErr, certsErr); err != nil {
		return err
	}
	// The plain address serves only to switch authentication on.
	endpoint, plain := network.Gateway.String()+":2381", "http://127.0.0.1:2382"
	i.Processes.Ensure(process.Spec{Name: "host/datastore", Path: i.Etcd, Args: []string{
		"--data-dir=" + filepath.Join(certs, "data"), "--unsafe-no-fsync", "--log-level=error", "--watch-progress-notify-interval=5s",
		"--listen-client-urls=https://" + endpoint + "," + plain, "--advertise-client-urls=https://" + endpoint, "--listen-peer-urls=http://127.0.0.1:2383",
		"--client-cert-auth", "--trusted-ca-file=" + filepath.Join(certs, "ca.crt"),
		"--cert-file=" + filepath.Join(certs, "tls.crt"), "--key-file=" + filepath.Join(certs, "tls.key"),
	}})
	for _, call := range [][2]string{
		{"user/add", `{"name": "root", "options": {"no_password": true}}`},
		{"role/add", `{"name": "root"}`},
		{"user/grant", `{"user": "root", "role": "root"}`},
		{"enable", `{}`},
	} {
		if err := kube.Retry(ctx, "the DataStore's etcd", func() error { return kube.CallEtcd(ctx, plain+"/v3/auth/"+call[0], []byte(call[1])) }); err != nil {
			return err
		}
	}
	encode := base64.StdEncoding.EncodeToString
	return kube.ApplyYAML(ctx, i.Client, fmt.Sprintf(dataStoreManifest, endpoint, encode(ca.Cert), encode(ca.Key), encode(root.Cert), encode(root.Key)))
}
