package tenant

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Diagnosis says why a tenant's API does not answer. It holds no port and none
// of the tenant's own words, so that it stays the same while the fault does.
type Diagnosis struct{ Reason, Message string }

// Diagnose explains the error of a request to a tenant.
func Diagnose(fault error) Diagnosis {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](fault)
	_, unresolved := errors.AsType[*net.DNSError](fault)
	network, _ := errors.AsType[net.Error](fault)
	switch {
	case apierrors.IsUnauthorized(fault) || apierrors.IsForbidden(fault):
		return Diagnosis{"Unauthorized", "it refuses the provider's credentials"}
	case untrusted:
		return Diagnosis{"CertificateInvalid", "its certificate has expired, is for another name, or is not from the cluster's CA"}
	case unresolved:
		return Diagnosis{"NameNotResolved", "its host name does not resolve"}
	case errors.Is(fault, syscall.ECONNREFUSED):
		return Diagnosis{"ConnectionRefused", "it refuses connections: check the endpoints of its Service on the host"}
	case errors.Is(fault, context.DeadlineExceeded) || network != nil && network.Timeout():
		return Diagnosis{"Timeout", "it does not answer in time: check its pods, and the network policies between the provider and them"}
	case tooLarge(fault):
		return Diagnosis{"AnswerTooLarge", "its answers are larger than the provider reads"}
	case apierrors.ReasonForError(fault) != metav1.StatusReasonUnknown:
		return Diagnosis{"ServerError", "it answers with errors: check its logs, and the datastore"}
	}
	return Diagnosis{"NoAnswer", "it does not answer"}
}

// Fault returns the error of the last attempt to list the Nodes, or nil.
func (c *Cluster) Fault() error {
	c.nodes.mu.Lock()
	defer c.nodes.mu.Unlock()
	return c.nodes.fault
}
