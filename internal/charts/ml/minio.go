package ml

import (
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	minIO      = "minio"
	minIOPort  = 9000
	minIOLogin = "minio-login"
)

// A minIOUser is a component's account. Its own bucket is the first that it names.
type minIOUser struct {
	name          string
	writes, reads []string
}

func (u minIOUser) buckets() []string { return slices.Concat(u.writes, u.reads) }
func (u minIOUser) secret() string    { return minIO + "-user-" + u.name }

func (s *stack) builtInBucket(user minIOUser) bucket {
	s.users = append(s.users, user)
	return bucket{
		scheme: "http", host: service(minIO), port: minIOPort, region: "us-east-1", name: user.buckets()[0],
		secret: user.name + "-s3", login: new(loginIn(user.secret(), minIO)),
	}
}

func (s *stack) minIO(c *Component) {
	want := s.spec.MinIO
	ingress := s.route(c, minIO)
	c.LoginSecret = own(minIOLogin)

	v := charts.Settings{
		"fullnameOverride":          minIO,
		"mode":                      "distributed",
		"replicas":                  want.NodeCount,
		"drivesPerNode":             want.DriveCount,
		"persistence.size":          want.DriveSize.String(),
		"resources.requests.memory": "1Gi", // also beside a limit, since the chart's is 16Gi
		"existingSecret":            minIOLogin,

		"consoleIngress.enabled":          true,
		"consoleIngress.ingressClassName": charts.IngressClass,
		"consoleIngress.hosts":            []string{c.Host},
		"consoleIngress.annotations":      ingressAnnotations,

		"extraVolumes":      trustVolumes,
		"extraVolumeMounts": trustMounts,
		"environment":       trustEnv().literals(),
	}
	if want.NodeCount == 1 && want.DriveCount == 1 {
		// A second pod could not attach the one volume.
		v["mode"], v["deploymentUpdate.type"] = "standalone", "Recreate"
	}
	s.setImage(v, "image", "minIO", s.Catalog.Images.MinIO)
	s.setImage(v, "mcImage", "minIOClient", s.Catalog.Images.MinIOClient)
	place := s.placement(want.MLPlacement)
	place.pods(v, "", "postJob.")
	place.volumes(v, "persistence.storageClass")
	request(v, minIO, want.ValuesOverride)
	passwords := s.minIOUsers(v)

	root := newLogin(minIOLogin, admin)
	root.Keys = append(root.Keys,
		entry("rootUser", infra.AddonSecretPart{Key: keyUsername}),
		entry("rootPassword", infra.AddonSecretPart{Key: keyPassword}))

	r := s.chart(minIO, v, ingress)
	r.ValuesOverride, r.Secrets = want.ValuesOverride, append(passwords, root)
	r.KeepOnRemoval = []string{"PersistentVolumeClaim"}
}

func (s *stack) setImage(v charts.Settings, key, field, image string) {
	// The chart joins the two with a colon again, so a digest survives.
	colon := strings.LastIndex(image, ":")
	if colon <= strings.LastIndex(image, "/") {
		s.Refuse("the Catalog's images.%s has no tag: ask an admin to write it as repository:tag", field)
		return
	}
	v[key+".repository"], v[key+".tag"] = image[:colon], image[colon+1:]
}

// minIOUsers adds the accounts and their buckets, and returns their Secrets.
// Even an empty list takes the place of the chart's well-known administrator.
func (s *stack) minIOUsers(v charts.Settings) []infra.AddonSecret {
	users, policies, buckets := []charts.Settings{}, []charts.Settings{}, []charts.Settings{}
	var passwords []infra.AddonSecret
	var names []string
	for _, u := range s.users {
		passwords = append(passwords, newLogin(u.secret(), u.name))
		users = append(users, charts.Settings{"accessKey": u.name, "existingSecret": u.secret(), "existingSecretKey": keyPassword, "policy": u.name})
		policies = append(policies, charts.Settings{"name": u.name, "statements": slices.Concat(
			allow(u.writes, "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"),
			allow(u.reads, "s3:GetObject"),
		)})
		names = append(names, u.buckets()...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		buckets = append(buckets, charts.Settings{"name": name, "policy": "none", "purge": false})
	}
	v["users"], v["policies"], v["buckets"] = users, policies, buckets
	return passwords
}

// allow lets a user list buckets, and act on their objects.
func allow(buckets []string, actions ...string) []charts.Settings {
	var statements []charts.Settings
	for _, name := range buckets {
		arn := "arn:aws:s3:::" + name
		statements = append(statements,
			charts.Settings{"resources": []string{arn}, "actions": []string{"s3:ListBucket", "s3:GetBucketLocation"}},
			charts.Settings{"resources": []string{arn + "/*"}, "actions": actions})
	}
	return statements
}
