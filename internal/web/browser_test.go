package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// browser is a tab of a real Chromium with an empty profile.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("there is no chromium on PATH")
	return ""
}

// newBrowser also fails the test on any exception, or breach of the content security policy.
func newBrowser(t *testing.T, chromium string, home *testrig.Home) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WindowSize(1400, 900), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.NoInheritEnv, chromedp.Env(home.Env...),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	limited, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	allocator, release := chromedp.NewExecAllocator(limited, options...)
	ctx, _ := chromedp.NewContext(allocator)
	b := &browser{t, ctx}
	messages, listening := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listening)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the page logged: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location.search + '\\n' + document.body.innerText"))
			t.Logf("the page at the end: %s", text)
		}
		_ = chromedp.Cancel(ctx) // release ends a browser that does not close
		release()
		cancel()
		<-listening
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testrig.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// open does not wait for a load, since the sign-in form loads the page again.
func (b *browser) open(url string) {
	b.t.Helper()
	b.run(fmt.Sprintf("setTimeout(() => location.assign(%q))", url))
}

func (b *browser) run(script string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script+"; true"))
	testrig.Must(b.t, err)
}

func (b *browser) holds(expression string) bool {
	// There is an error while a page is being replaced.
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
	return err == nil && result
}

func (b *browser) await(expression string) {
	b.t.Helper()
	testrig.Eventually(b.t, expression, func() bool { return b.holds(expression) })
}

// see waits for an element that has this text in it.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text))
}

// press works an element from the keyboard, which no redrawing can make miss.
func (b *browser) press(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf("((e) => (e?.focus(), e && e === document.activeElement))(document.querySelector(%q))", selector))
	b.do(chromedp.KeyEvent("\r"))
}

func (b *browser) countRows(count int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll('table.servers tbody tr').length === %d", count))
}
