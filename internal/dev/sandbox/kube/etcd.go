package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// EtcdAddress is on the loopback link of the sandbox's own network namespace,
// which neither machines nor other users can reach.
const (
	EtcdAddress = "127.0.0.1:2379"
	EtcdURL     = "http://" + EtcdAddress
)

// Etcd describes the sandbox's etcd. Its data ends with the sandbox, so it
// never waits for the disk.
func Etcd(path, dataDir string) process.Spec {
	return process.Spec{Name: "host/etcd", Path: path, Args: []string{
		"--data-dir=" + dataDir,
		"--listen-client-urls=" + EtcdURL,
		"--advertise-client-urls=" + EtcdURL,
		"--listen-peer-urls=http://127.0.0.1:2380",
		"--unsafe-no-fsync",
		"--watch-progress-notify-interval=5s",
		"--log-level=error",
	}}
}

// Erase deletes all the keys of one control plane.
func Erase(ctx context.Context, schema string) error {
	// "0" is the character after "/", so the range is exactly the folder.
	body, err := json.Marshal(map[string][]byte{"key": []byte("/" + schema + "/"), "range_end": []byte("/" + schema + "0")})
	if err != nil {
		return err
	}
	return CallEtcd(ctx, EtcdURL+"/v3/kv/deleterange", body)
}

// CallEtcd posts JSON to a URL of an etcd's gateway.
func CallEtcd(ctx context.Context, url string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, resp.Status)
	}
	return nil
}
