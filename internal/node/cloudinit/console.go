package cloudinit

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

const maxDetailRunes = 240

// A Stage is a step on the way from a VM to a node.
type Stage string

// The stages, in order. The user's bootcmd and packages, which count as
// StageCloudInit, come before StageDisk.
const (
	StageBoot      Stage = "boot"
	StageDisk      Stage = "disk"
	StageCloudInit Stage = "cloudInit"
	StageJoin      Stage = "join"
	StageJoined    Stage = "joined"
)

// Progress is how far a VM has come.
type Progress struct {
	Stage  Stage
	Failed bool
	// Detail says why the stage failed, in one short line without the join token.
	Detail string
}

var (
	// Not anchored: the kernel and systemd put their own prefixes before it.
	markerPattern = regexp.MustCompile(`skerry: stage=(disk|cloudInit|joined|join)( failed:(.*))?\s*$`)
	tokenPattern  = regexp.MustCompile(`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`)
)

func marker(s Stage) string { return "skerry: stage=" + string(s) }

// Marker is the console line that reports p.
func (p Progress) Marker() string {
	if p.Failed {
		return marker(p.Stage) + " failed: " + p.Detail
	}
	return marker(p.Stage)
}

// ParseConsole reads the last stage that a console log reports. Whoever is
// root in the guest writes that log: show the result, but trust nothing to it.
func ParseConsole(log []byte) Progress {
	progress := Progress{Stage: StageBoot}
	for line := range bytes.Lines(log) {
		if match := markerPattern.FindSubmatch(line); match != nil {
			progress = Progress{Stage: Stage(match[1]), Failed: match[2] != nil, Detail: sanitize(string(match[3]))}
		}
	}
	return progress
}

// HideTokens masks the secret half of every join token in text.
func HideTokens(text string) string { return tokenPattern.ReplaceAllString(text, "$1.****") }

func sanitize(detail string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, detail)
	runes := []rune(HideTokens(strings.TrimSpace(printable)))
	if len(runes) > maxDetailRunes {
		return string(runes[:maxDetailRunes]) + "…"
	}
	return string(runes)
}

var sentences = map[Stage]struct{ running, failed string }{
	StageBoot:      {running: "booting; cloud-init has not reported yet"},
	StageDisk:      {"preparing the ephemeral disk", "cannot prepare the ephemeral disk"},
	StageCloudInit: {"running the group's cloudInit", "the group's cloudInit failed"},
	StageJoin:      {"running kubeadm join", "kubeadm join failed"},
	StageJoined:    {running: "kubeadm join succeeded"},
}

// String says what the VM is doing, or what went wrong.
func (p Progress) String() string {
	sentence := sentences[p.Stage]
	switch {
	case !p.Failed || sentence.failed == "":
		return sentence.running
	case p.Detail == "":
		return sentence.failed
	default:
		return sentence.failed + ": " + p.Detail
	}
}
