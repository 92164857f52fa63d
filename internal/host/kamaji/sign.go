package kamaji

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"
)

// clockSkew is how far an API server's clock may be behind the provider's.
const clockSkew = 5 * time.Minute

// Sign returns a client certificate for a public key, and the cluster's CA, both in PEM.
func (s Secrets) Sign(key crypto.PublicKey, subject pkix.Name, now, expires time.Time) (certificate, ca []byte, err error) {
	ca = s[ComponentCA].Data[KeyCACertificate]
	pair, err := tls.X509KeyPair(ca, s[ComponentCA].Data["ca.key"])
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the CA in Secret %s: %w", s[ComponentCA].Name, err)
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: subject, NotBefore: now.Add(-clockSkew), NotAfter: expires,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, pair.Leaf, key, pair.PrivateKey)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot sign the certificate: %w", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), ca, nil
}
