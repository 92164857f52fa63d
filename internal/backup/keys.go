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
	current    *age.X25519Identity
}

// ParseKeys reads a file that age-keygen wrote, or several of them joined.
func ParseKeys(file []byte) (Keys, error) {
	// The parser's own error may quote a key.
	identities, err := age.ParseIdentities(bytes.NewReader(safeyaml.Text(file)))
	if err != nil {
		return Keys{}, errors.New("it must hold lines that start with AGE-SECRET-KEY-1, as age-keygen writes them")
	}
	current, ok := identities[0].(*age.X25519Identity)
	if !ok {
		return Keys{}, errors.New("its first key must start with AGE-SECRET-KEY-1")
	}
	return Keys{identities, current}, nil
}

func (k Keys) encrypt(to io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(to, k.current.Recipient())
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
	mac := hmac.New(sha256.New, []byte(k.current.String()))
	mac.Write([]byte(strings.Join(purpose, "/")))
	return hex.EncodeToString(mac.Sum(nil))
}
