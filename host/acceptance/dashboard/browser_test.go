package dashboard_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/tidemark/tidemark/host/api"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/hosttest/chromium"
)

// tab is headless Chromium, in Berlin, on a host's dashboard. An error in its console fails the test.
type tab struct {
	t         *testing.T
	ctx       context.Context
	server    *api.Server
	downloads string
	clicks    int
}

func openBrowser(t *testing.T, env *hosttest.Env) *tab {
	b := &tab{t: t, server: env.Listen(t), downloads: t.TempDir()}
	ctx, stop := context.WithCancel(chromium.Open(t))
	b.ctx = ctx
	console, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range console {
			// The page itself comes with a 401, and Chromium's report of broken XML has styles that the policy refuses.
			if err == nil && !strings.Contains(message.Text, "status of 401") && !strings.HasSuffix(message.URL, "/xml.js") {
				t.Errorf("the console: %s %s", message.URL, message.Text)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-watched })
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads})
	must(t, err)
	return b
}

// signedIn follows a link, as `run` prints one.
func signedIn(t *testing.T, env *hosttest.Env) *tab {
	b := openBrowser(t, env)
	b.do(chromedp.Navigate(b.server.Link()))
	b.await(`document.querySelector(".card")`)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // it is a string
	return string(quoted)
}

// eval gives the value of an expression, which may await, as text.
func (b *tab) eval(format string, args ...any) string {
	b.t.Helper()
	return chromium.Eval(b.ctx, b.t, fmt.Sprintf(format, args...))
}

func (b *tab) await(condition string) {
	b.t.Helper()
	hosttest.Eventually(b.t, condition, func() bool { return b.eval("Boolean(%s)", condition) == "true" })
}

// turn does something that draws a new page, and waits until that has all its data.
func (b *tab) turn(act func()) {
	b.t.Helper()
	b.eval(`document.querySelector("main").id = "old"`)
	act()
	b.await(`document.querySelector("main:not(#old)") && !document.querySelector("[aria-busy], .plot svg:empty")`)
}

func (b *tab) open(address string) {
	b.t.Helper()
	b.turn(func() { b.eval("location.hash = %s", quote(address)) })
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.await("document.querySelector(" + quote(selector) + ")")
	b.clicks++
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) follow(selector string) {
	b.t.Helper()
	b.turn(func() { b.click(selector) })
}

// text joins the text of all that match.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval(`[...document.querySelectorAll(%s)].map((e) => e.textContent).join("|")`, quote(selector))
}

func (b *tab) shows(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %.2000s", selector, part, text)
		}
	}
}

func panel(title string) string { return fmt.Sprintf("section[aria-label=%q]", title) }

// export clicks a panel's CSV button and reads the file that the browser saves.
func (b *tab) export(title string) [][]string {
	b.t.Helper()
	b.click(panel(title) + " .export")
	var files []string
	var content []byte
	hosttest.Eventually(b.t, "the download", func() bool {
		files, _ = filepath.Glob(filepath.Join(b.downloads, "*.csv")) // the pattern is valid
		if len(files) > 0 {
			content, _ = os.ReadFile(files[0])
		}
		return len(content) > 0 // the file is there before what it holds is
	})
	must(b.t, os.Remove(files[0]))
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(content), "\ufeff"))).ReadAll()
	must(b.t, err)
	return records
}
