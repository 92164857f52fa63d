package login

import "testing"

func TestALoginLeadsOnlyToTheConsole(t *testing.T) {
	for next, want := range map[string]string{
		"/usage?from=2027-01-01": "/usage?from=2027-01-01", "": "/", "*": "/", "gpus": "/",
		"https://example.com/": "/", "//example.com": "/", `/\example.com`: "/", `/a/../\example.com`: "/", "/\t/example.com": "/",
	} {
		if got := localPath(next); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}
