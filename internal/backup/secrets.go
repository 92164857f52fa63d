package backup

import (
	"bytes"
	"crypto/rand"
	"errors"

	"golang.org/x/crypto/nacl/secretbox"
)

const (
	encryptedPrefix = "k8s:enc:"
	nonceSize       = 24
)

// A SecretsKey is the secretbox key with which an API server encrypts Secrets.
// Unlike AES-GCM, secretbox does not bind a value to its etcd key, whose prefix a clone changes.
type SecretsKey struct {
	Name string `json:"name"`
	Key  []byte `json:"key"`
}

func (k *SecretsKey) prefix() []byte { return []byte(encryptedPrefix + "secretbox:v1:" + k.Name + ":") }

// encrypt leaves a value as it is if there is no key.
func (k *SecretsKey) encrypt(plain []byte) []byte {
	if k == nil {
		return plain
	}
	var nonce [nonceSize]byte
	rand.Read(nonce[:])
	return secretbox.Seal(append(k.prefix(), nonce[:]...), plain, &nonce, (*[32]byte)(k.Key))
}

// decrypt also takes a value that was stored before encryption was switched on.
func (k *SecretsKey) decrypt(stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, []byte(encryptedPrefix)) {
		return stored, nil
	}
	if k != nil {
		if box, ours := bytes.CutPrefix(stored, k.prefix()); ours && len(box) > nonceSize {
			if plain, ok := secretbox.Open(nil, box[nonceSize:], (*[nonceSize]byte)(box), (*[32]byte)(k.Key)); ok {
				return plain, nil
			}
		}
	}
	return nil, errors.New("it is encrypted with a key that the backup does not hold")
}
