package ml

import (
	"cmp"
	"fmt"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// The keys of a Secret for S3, which are also the variables that clients read.
const (
	keyAccess = "AWS_ACCESS_KEY_ID"
	keySecret = "AWS_SECRET_ACCESS_KEY"
)

// A bucket is where one component keeps its objects, built in or external.
type bucket struct {
	scheme, host, region, name string
	port                       int32

	// secret holds its keys in the target. The component provides it from login,
	// unless that is nil because it is borrowed.
	secret string
	login  *login
}

func (s *stack) lacksBucket(name string, external v1alpha1.ExternalS3) string {
	if external.Enabled || s.spec.MinIO.Enabled {
		return ""
	}
	return fmt.Sprintf("%s has no S3 store, so it is not installed: enable minIO or %[1]s.externalS3", name)
}

// bucket returns the external bucket, or else asks MinIO for the user's.
func (s *stack) bucket(c *Component, user minIOUser, external v1alpha1.ExternalS3) bucket {
	if !external.Enabled {
		return s.builtInBucket(user)
	}
	b := externalBucket(user.name, external)
	b.login = new(s.externalLogin(b.secret, c.Name+".externalS3", external.Credentials))
	return b
}

func externalBucket(release string, external v1alpha1.ExternalS3) bucket {
	usual := "https"
	if external.Port == 80 {
		usual = "http"
	}
	return bucket{
		scheme: cmp.Or(external.Scheme, usual), host: string(external.Host), port: external.Port,
		region: external.BucketRegion, name: external.Bucket, secret: release + "-s3",
	}
}

// workBucket is the store of notebooks and tasks: the user's in MinIO, or else
// one that is borrowed from MLflow or KServe.
func (s *stack) workBucket(user minIOUser) (bucket, bool) {
	switch {
	case s.spec.MinIO.Enabled:
		return s.builtInBucket(user), true
	case s.runsMLflow():
		return externalBucket(mlflow, s.spec.MLflow.ExternalS3), true
	case s.runsKServe():
		return externalBucket(kserve, s.spec.KServe.ExternalS3), true
	default:
		return bucket{}, false
	}
}

func (b bucket) address() string  { return fmt.Sprintf("%s:%d", b.host, b.port) }
func (b bucket) endpoint() string { return b.scheme + "://" + b.address() }
func (b bucket) uri() string      { return "s3://" + b.name }

// secrets returns the Secret that the bucket's component must provide, if any.
func (b bucket) secrets() []infra.AddonSecret {
	if b.login == nil {
		return nil
	}
	return []infra.AddonSecret{b.login.secret(b.secret, keyAccess, keySecret)}
}

func (b bucket) after() []string {
	if b.login == nil {
		return nil
	}
	return b.login.after
}

// locate tells S3 clients where the store is.
func (b bucket) locate(env environment) {
	env.set("AWS_ENDPOINT_URL_S3", b.endpoint())
	env.set("MLFLOW_S3_ENDPOINT_URL", b.endpoint())
	env.set("AWS_DEFAULT_REGION", b.region)
}

// clusterNamespace returns the namespace of a store that is a Service of the target.
func (b bucket) clusterNamespace() (string, bool) {
	rest, isService := strings.CutSuffix(strings.TrimSuffix(b.host, ".cluster.local"), ".svc")
	return rest[strings.LastIndex(rest, ".")+1:], isService
}

// A workspace is what notebooks and tasks find ready for use.
type workspace struct {
	env environment
	// store is their bucket, if hasStore.
	store    bucket
	hasStore bool
	// sharedAfter is the release of the shared folder, if the target can have one.
	sharedAfter []string
}

func (s *stack) workspace(release string) workspace {
	w := workspace{env: trustEnv()}
	if s.target.SharedStorage {
		s.needed[sharedFiles], w.sharedAfter = true, []string{own(sharedFiles)}
	}
	if s.runsMLflow() {
		w.env.set("MLFLOW_TRACKING_URI", "http://"+service(mlflow))
		w.env.borrow("MLFLOW_TRACKING_USERNAME", mlflowLogin, keyUsername)
		w.env.borrow("MLFLOW_TRACKING_PASSWORD", mlflowLogin, keyPassword)
	}
	user := minIOUser{name: release, writes: []string{release}}
	if s.runsKServe() {
		w.env.set("KSERVE_STORAGE_URI", s.modelsURI())
		if !s.spec.KServe.ExternalS3.Enabled {
			user.writes = append(user.writes, modelsBucket)
		}
	}
	if w.store, w.hasStore = s.workBucket(user); w.hasStore {
		w.store.locate(w.env)
		w.env.set("S3_BUCKET", w.store.name)
		w.env.borrow(keyAccess, w.store.secret, keyAccess)
		w.env.borrow(keySecret, w.store.secret, keySecret)
	}
	return w
}
