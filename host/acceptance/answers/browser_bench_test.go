package answers_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/hosttest/chromium"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// turnPage opens an address, waits until every panel is drawn, and gives the ms after which the last answer had arrived.
const turnPage = `await (async (address) => {
	document.querySelector("main").id = "old";
	performance.clearResourceTimings();
	const start = performance.now();
	history.replaceState(null, "", address);
	dispatchEvent(new Event("hashchange"));
	while (document.querySelector("#old, [aria-busy]")) await new Promise((wake) => setTimeout(wake, 5));
	const failed = document.querySelector(".panel > .note.critical");
	if (failed) throw new Error(failed.textContent);
	return Math.max(...performance.getEntriesByType("resource").map((answer) => answer.responseEnd)) - start;
})(%q)`

// benchmarkBrowser opens whole pages, which ask several questions at once. The browser shares the machine with the host.
func benchmarkBrowser(b *testing.B, e *hosttest.Env) {
	b.Cleanup(e.Restart)
	link, tab := e.Listen(b).Link(), chromium.Open(b)
	must(b, chromedp.Do(tab, chromedp.Navigate(link)))
	hosttest.Eventually(b, "the fleet", func() bool { return chromium.Eval(tab, b, `!document.querySelector(".card")`) == "false" })
	turn := func(b *testing.B, address string) float64 {
		ms, err := strconv.ParseFloat(chromium.Eval(tab, b, fmt.Sprintf(turnPage, address)), 64)
		must(b, err)
		return ms
	}
	open := func(name, address string) {
		b.Run(name, func(b *testing.B) {
			turn(b, address) // reads the disk
			var data float64
			for b.Loop() {
				data += turn(b, address)
			}
			b.ReportMetric(data/float64(b.N), "data-ms/op")
			reportElapsed(b)
		})
	}
	open("fleet", "#/")
	open("alerts", "#/alerts")
	open("collection", "#/collection")
	for _, server := range busyServers {
		address := func(tab string, span time.Duration) string {
			return fmt.Sprintf("#/server/%s/%s?from=%s&to=%s", server.name, tab, fleetEnd.Add(-span).Format(time.RFC3339), fleetEnd.Format(time.RFC3339))
		}
		turn(b, address("overview", time.Hour))
		for name := range strings.SplitSeq(chromium.Eval(tab, b, `[...document.querySelectorAll(".tabs a")].map((a) => a.id.slice("tab-".length))`), ",") {
			for _, span := range spans {
				open(fmt.Sprintf("%s/%s/%s", server.engine, name, schemas.FormatDuration(span)), address(name, span))
			}
		}
		collection, err := e.Host().Collection(b.Context(), service.CollectionRequest{Server: server.name})
		must(b, err)
		for _, c := range collection.Collectors {
			open(fmt.Sprintf("%s/collectors/%s/30d", server.engine, c.Collector), address("collectors", 30*day)+"&collector="+c.Collector)
		}
	}
}
