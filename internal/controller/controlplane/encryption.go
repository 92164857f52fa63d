package controlplane

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

// EncryptionOf returns how far a control plane is with encrypting its Secrets.
func EncryptionOf(tcp *kamaji.TenantControlPlane) kamaji.Encryption { return recordOf(tcp).encryption }

// decideEncryption takes one step, once every pod has taken the last.
func (p *plan) decideEncryption(s *snapshot) {
	switch stage := s.record.encryption; {
	case stage == kamaji.EncryptionOff && !s.spec.EncryptSecrets:
	case s.tcp == nil:
		p.record.encryption = kamaji.EncryptionDone
	case s.pki.EncryptionKey == "":
		// A key that was in use and is gone is a loss, and no plan gets this far.
		p.newKey = s.tcp.DeletionTimestamp == nil
	case stage == kamaji.EncryptionOff:
		p.record.encryption = kamaji.EncryptionReads
	case stage == kamaji.EncryptionReads && s.tcp.Settled():
		p.record.encryption = kamaji.EncryptionWrites
	case stage == kamaji.EncryptionWrites && s.polled != nil && s.polled.SecretsRewritten:
		p.record.encryption = kamaji.EncryptionDone
	}
}

func (e *external) createKey(ctx context.Context) error {
	if !e.plan.newKey {
		return nil
	}
	if err := e.host.Live.Create(ctx, kamaji.NewEncryptionSecret(e.seen.tcp)); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("cannot store the key that encrypts Secrets: %w", err)
	}
	return nil
}
