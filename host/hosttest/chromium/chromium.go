// Package chromium starts a headless browser for tests and benchmarks of the dashboard.
package chromium

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tidemark/tidemark/schemas/pgtest"
)

// Open gives a tab whose clock is Berlin's. The browser ends with the test.
func Open(t testing.TB) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		pgtest.Skip(t, "chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Env("TZ=Europe/Berlin"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(func() { closeTab(); release() })
	if err := chromedp.Do(tab); err != nil {
		t.Fatal(err)
	}
	return tab
}

// Eval gives the value of an expression, which may await, as text.
func Eval(tab context.Context, t testing.TB, expression string) string {
	t.Helper()
	value, err := chromedp.Run(tab, chromedp.Evaluate[string]("(async () => String("+expression+"))()", chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatal(err)
	}
	return value
}
