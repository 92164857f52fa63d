package backup

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"filippo.io/age"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// ErrWrongKey says that none of the keys opens a backup.
var ErrWrongKey = errors.New("the backup was encrypted with another key: an admin must add that to the Secret in the Catalog's backups.encryptionKeySecretName")

// Keys encrypt with their first identity, and decrypt with any.
type Keys struct {
	identities []age.Identity
	// recipient and secret are those of the first.
	recipient age.Recipient
	secret    string
}

// ParseKeys reads a file that age-keygen wrote, or several of them joined.
func ParseKeys(file []byte) (Keys, error) {
	// The parser's own error may quote a key.
	identities, err := age.ParseIdentities(bytes.NewReader(safeyaml.Text(file)))
	if err != nil {
		return Keys{}, errors.New("it must hold lines that start with AGE-SECRET-KEY-, as age-keygen writes them")
	}
	switch first := identities[0].(type) {
	case *age.HybridIdentity:
		return Keys{identities, first.Recipient(), first.String()}, nil
	case *age.X25519Identity:
		return Keys{identities, first.Recipient(), first.String()}, nil
	}
	return Keys{}, errors.New("its first key is of a kind that cannot encrypt")
}

func (k Keys) encrypt(to io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(to, k.recipient)
}

func (k Keys) decrypt(from io.Reader) (io.Reader, error) {
	plain, err := age.Decrypt(from, k.identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, ErrWrongKey
	}
	return plain, err
}

// derive returns a secret that gives nothing of the key away.
func (k Keys) derive(purpose ...string) string {
	mac := hmac.New(sha256.New, []byte(k.secret))
	mac.Write([]byte(strings.Join(purpose, "/")))
	return hex.EncodeToString(mac.Sum(nil))
}
