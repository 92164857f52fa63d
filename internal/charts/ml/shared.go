package ml

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/skerry-dev/skerry/internal/charts"
)

// sharedFiles names the claim that every notebook and task mounts, and its release.
const sharedFiles = "shared-files"

var (
	sharedVolumes = []corev1.Volume{{Name: sharedFiles, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: sharedFiles},
	}}}
	sharedMounts = []corev1.VolumeMount{{Name: sharedFiles, MountPath: "/shared"}}
)

func (s *stack) sharedFiles(c *Component) {
	// The size is no quota, and a claim for more than is free would never be bound.
	claim := charts.Claim(sharedFiles, corev1.ReadWriteMany, resource.MustParse("1Mi"))
	claim.Spec.StorageClassName = new(charts.SharedClass)
	r := s.Objects(Namespace, sharedFiles, claim)
	r.DependsOn, r.KeepOnRemoval = []string{charts.SharedNamespace + "/" + charts.SharedServer}, []string{claim.Kind}
	c.Note = "notebooks and tasks share the folder " + sharedMounts[0].MountPath
}
