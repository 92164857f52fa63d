package ops

import (
	"strings"
	"testing"
)

func TestAConsoleIsShownWithoutTokensOrEscapes(t *testing.T) {
	console := "skerry: stage=cloudInit\r\n\x1b[2Jtoken abcdef.0123456789abcdef\n" + strings.Repeat("x", 3*maxConsoleLine) +
		"\nskerry: stage=cloudInit failed: status 1 from runcmd[0]\nlogin:"
	var out strings.Builder
	progress, err := CopyConsole(&out, strings.NewReader(console))
	if want := "the group's cloudInit failed: status 1 from runcmd[0]"; err != nil || progress.String() != want {
		t.Errorf("the last stage is %q (%v), want %q", progress, err, want)
	}
	if text := out.String(); strings.ContainsAny(text, "\x1b\r") || !strings.Contains(text, "abcdef.****") || !strings.HasSuffix(text, "login:\n") {
		t.Errorf("it printed %.100q", text)
	}
}
