// Package browser drives the machine's own Chromium as a person would: by the words on the page.
package browser

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"
	"github.com/go-rod/rod/lib/proto"

	"github.com/skerry-dev/skerry/test/must"
)

// patience bounds each wait, as it does those of the end-to-end tests.
var patience = func() time.Duration {
	set, _ := time.ParseDuration(os.Getenv("SKERRY_PATIENCE"))
	return cmp.Or(set, 4*time.Minute)
}()

// A Tab fails its test on any error, and on any of the page's own: an exception, or a breach of its content policy.
type Tab struct {
	t         testing.TB
	page      *rod.Page
	downloads string
}

// Open starts a browser with an empty profile, which ends with the test.
func Open(t testing.TB, address string) *Tab {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("SKERRY_CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("SKERRY_REQUIRE_ALL_TIERS") == "" {
		t.Skip("this test needs chromium on PATH, or SKERRY_CHROMIUM")
	}
	must.Succeed(t, err)
	l := launcher.New().NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("hide-scrollbars").
		Set("force-prefers-reduced-motion"). // Without a GPU, a spinner takes a core.
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	cmd := exec.Command(program, l.FormatArgs()...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL} // It never outlives the tests.
	must.Succeed(t, cmd.Start())
	profile := l.Get(flags.UserDataDir)
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		_ = os.RemoveAll(profile)
	})
	var control string
	must.Eventually(t, func() error {
		written, err := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		port, path, complete := strings.Cut(string(written), "\n")
		if control = "ws://127.0.0.1:" + port + path; !complete {
			return errors.Join(errors.New("the browser has not started"), err)
		}
		return nil
	})

	b, tab := rod.New().ControlURL(control).NoDefaultDevice(), &Tab{t: t, downloads: t.TempDir()}
	must.Succeed(t, b.Connect())
	must.Succeed(t, b.IgnoreCertErrors(true)) // The tests' identity provider signs its own.
	must.Succeed(t, proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, DownloadPath: tab.downloads}.Call(b))
	tab.page, err = b.Page(proto.TargetCreateTarget{})
	must.Succeed(t, err)
	watch, done := tab.page.Context(t.Context()).EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			t.Errorf("the page throws: %s", e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) {
			if strings.Contains(e.Entry.Text, "Content Security Policy") {
				t.Errorf("the page breaks its policy: %s", e.Entry.Text)
			}
		},
	), make(chan struct{})
	go func() { watch(); close(done) }()
	t.Cleanup(func() { <-done })
	tab.resize(1360, 860)
	tab.Go(address)
	return tab
}

// Go opens an address, or a path on the present site.
func (b *Tab) Go(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.Eval("location.origin") + address
	}
	must.Succeed(b.t, b.page.Navigate(address))
	b.Until(`document.readyState == "complete"`)
}

// Eval returns the value of a JavaScript expression.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	result, err := b.page.Timeout(patience).Eval("async () => String(await (" + expression + "))")
	must.Succeed(b.t, err)
	return result.Value.Str()
}

// Until waits for an expression to be true, also across a change of page.
func (b *Tab) Until(expression string) {
	b.t.Helper()
	for deadline, pause := time.Now().Add(patience), 10*time.Millisecond; ; pause = min(pause+pause/8, 300*time.Millisecond) {
		result, err := b.page.Timeout(patience).Eval("() => Boolean(" + expression + ")")
		if err == nil && result.Value.Bool() {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s (%v)\n%s shows:\n%s", expression, err, b.Eval("location.href"), b.Text())
		}
		time.Sleep(pause)
	}
}

// Text is all that the page shows.
func (b *Tab) Text() string { b.t.Helper(); return b.Eval("document.body.innerText") }

// See waits until the element of a selector shows all of some words.
func (b *Tab) See(selector string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		b.Until(fmt.Sprintf(`document.readyState == "complete" && document.querySelector(%q)?.innerText.includes(%q)`, selector, word))
	}
}

// Lacks fails if the page's source has any of some words.
func (b *Tab) Lacks(words ...string) {
	b.t.Helper()
	source := b.Eval("document.documentElement.outerHTML")
	if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(source, word) }); i >= 0 {
		b.t.Errorf("%s has %q:\n%s", b.Eval("location.href"), words[i], b.Text())
	}
}

func (b *Tab) find(expression string) *rod.Element {
	b.t.Helper()
	b.Until(`document.readyState == "complete" && ` + expression)
	element, err := b.page.Timeout(patience).ElementByJS(rod.Eval("() => " + expression))
	must.Succeed(b.t, err)
	return element
}

// Press works the first link or button of that name, with the keyboard.
func (b *Tab) Press(name string) {
	b.t.Helper()
	must.Succeed(b.t, b.find(fmt.Sprintf(`[...document.querySelectorAll("main :is(a, button), .who button")].find(e => (e.ariaLabel ?? e.innerText.trim()) == %q)`, name)).Focus())
	must.Succeed(b.t, b.page.Keyboard.Type(input.Enter))
}

// Fill replaces the text of a field, chooses the option of a value, or sets a switch to "on" or "off".
func (b *Tab) Fill(id, value string) {
	b.t.Helper()
	field := fmt.Sprintf("document.getElementById(%q)", id)
	element := b.find(field + "?.matches(':enabled') && " + field)
	must.Succeed(b.t, element.Focus())
	switch b.Eval(field + ".type") {
	case "select-one":
		must.Succeed(b.t, element.Select([]string{fmt.Sprintf("[value=%q]", value)}, true, rod.SelectorTypeCSSSector))
	case "checkbox":
		if b.Eval(field+".checked") != fmt.Sprint(value == "on") {
			must.Succeed(b.t, b.page.Keyboard.Type(input.Space))
		}
	default:
		b.Eval(field + ".select()")
		must.Succeed(b.t, b.page.InsertText(value))
	}
}

// Downloaded waits for the one file that matches a pattern.
func (b *Tab) Downloaded(pattern string) (content []byte) {
	b.t.Helper()
	must.Eventually(b.t, func() (err error) {
		found, _ := filepath.Glob(filepath.Join(b.downloads, pattern))
		if len(found) != 1 {
			return fmt.Errorf("the downloads of %s are %v, and the page shows:\n%s", pattern, found, b.Text())
		}
		content, err = os.ReadFile(found[0])
		return err
	})
	return content
}

// Inspect fails if the page is wider than a phone, or has a control without a name.
// With SKERRY_SCREENSHOTS naming a folder, it saves the page there: wide and light, and narrow and dark.
func (b *Tab) Inspect(name string) {
	b.t.Helper()
	if unnamed := b.Eval(`[...document.querySelectorAll("a, button, input:not([type=hidden]), select, textarea")]
		.find(e => !e.hidden && !e.ariaLabel && !e.labels?.length && !(e.matches("a, button") && e.textContent.trim()))?.outerHTML ?? ""`); unnamed != "" {
		b.t.Errorf("on the page %s, this has no name: %s", name, unnamed)
	}
	b.screenshot(name, "light")
	b.resize(390, 800)
	if width := b.Eval("document.documentElement.scrollWidth"); width != "390" {
		b.t.Errorf("the page %s is %s pixels wide on a phone of 390", name, width)
	}
	b.screenshot(name+"-phone", "dark")
	b.resize(1360, 860)
}

func (b *Tab) resize(width, height int) {
	b.t.Helper()
	must.Succeed(b.t, b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

func (b *Tab) screenshot(name, theme string) {
	b.t.Helper()
	if dir := os.Getenv("SKERRY_SCREENSHOTS"); dir != "" {
		b.Eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
		png, err := b.page.Screenshot(true, nil)
		must.Succeed(b.t, err)
		must.Succeed(b.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}
