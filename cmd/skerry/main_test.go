package main

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const asCommand = "SKERRY_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestASignalEndsACommandThatIsBlocked(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "import", "-")
	cmd.Env = append(os.Environ(), asCommand+"=1")
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// It is more than a pipe holds, so the command is reading once the write returns.
	if _, err := input.Write(bytes.Repeat([]byte("#"), 256<<10)); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Errorf("it ended with %v", err)
	}
}
