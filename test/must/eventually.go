package must

import (
	"testing"
	"time"
)

// Eventually ends the test if check still returns an error after two minutes.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("timeout:", err)
		}
	}
}
