package login

import (
	"fmt"
	"net/http"
	"time"
)

// A browser keeps about 4,000 bytes in a cookie, and an ID token with many groups has more.
const cookieSize, maxCookies = 3800, 3

// A jar keeps values in the browser, out of reach of scripts and of sibling domains.
type jar struct{ secure bool }

func (j jar) name(key string, part int) string {
	name := fmt.Sprintf("skerry-%s-%d", key, part)
	if j.secure {
		return "__Host-" + name
	}
	return name
}

// put removes the key if the value is empty.
func (j jar) put(w http.ResponseWriter, key, value string, expires time.Time) error {
	if len(value) > cookieSize*maxCookies {
		return fmt.Errorf("it has %d bytes, and %d fit", len(value), cookieSize*maxCookies)
	}
	for part := range maxCookies {
		n := min(len(value), cookieSize)
		cookie := &http.Cookie{Name: j.name(key, part), Value: value[:n], Path: "/", Expires: expires, Secure: j.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode}
		if value = value[n:]; n == 0 {
			cookie.Expires, cookie.MaxAge = time.Time{}, -1
		}
		http.SetCookie(w, cookie)
	}
	return nil
}

func (j jar) get(r *http.Request, key string) (value string) {
	for part := range maxCookies {
		if cookie, err := r.Cookie(j.name(key, part)); err == nil {
			value += cookie.Value
		}
	}
	return value
}
