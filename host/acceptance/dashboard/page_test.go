package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidemark/tidemark/host/dashboard"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// Someone says that a server was slow at 02:10, their time.
func TestLastNightIsExplainedWithinThreeClicks(t *testing.T) {
	t.Parallel()
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	must(t, err)
	day := time.Now().In(kolkata).AddDate(0, 0, -1)
	slow := time.Date(day.Year(), day.Month(), day.Day(), 2, 10, 5, 0, kolkata)
	s, env := newShop(t, "timezone=Asia/Kolkata", "log_timezone=Asia/Kolkata"), hosttest.New(t, pgtest.New(t))
	env.Configure("servers: [{name: shop, url: %q, collectors: [pg_database_stats, pg_statement_stats, pg_wait_sampling, pg_blocking, pg_session_states, pg_server_config]}]", s.URL)
	at := func(minute int) {
		env.SetClock(slow.Add(minutes(minute)))
		env.Collect()
		passAlerts(t, env)
	}
	for _, minute := range []int{-8, -7, -6, -1} { // the host was down in between
		s.work()
		at(minute)
	}
	head, end := s.block()
	at(0)
	end()
	at(1)

	b := signedIn(t, env)
	b.follow(".card")
	b.click("#range")
	b.turn(func() { b.do(chromedp.KeyEvent(slow.Format("2006-01-02 15:04") + kb.Tab + "Ser" + kb.Enter)) })
	want(t, "the range", b.eval(`document.getElementById("range").value`), slow.Format(time.DateOnly)+" 01:55 to 02:25")
	b.shows(panel("Top waits")+" tbody", "Lock:")
	b.shows(panel("Top queries")+" tbody tr:first-child", "UPDATE pgbench_")
	b.shows(panel("Head blockers")+" li:first-child", "Session "+head+" blocked 3 sessions", "02:10:05", "idle in transaction", "UPDATE pgbench_branches")
	want(t, "stretches of line, with the gap between them", b.eval(`document.querySelectorAll('%s g:last-of-type .line').length`, panel("Transactions")), 2)

	var collecting sync.WaitGroup
	collecting.Go(func() {
		_, err := env.Host().Collect(t.Context(), service.CollectRequest{})
		want(t, "a run during the export", err, nil)
	})
	exported := b.export("Head blockers")
	collecting.Wait()
	want(t, "the export", exported[1][:3], []string{slow.Format("2006-01-02 15:04:05-07:00"), head, "3"})
	want(t, "clicks, the export's too", b.clicks, 3)

	// The address holds the view.
	b.do(chromedp.Reload())
	b.await(`document.querySelector(".blockers")`)
	b.shows(".blockers", "02:10:05")

	// A sample without blocking is not a gap, and a gap is not zero.
	b.do(chromedp.Focus(chromedp.CSS(panel("Blocked sessions") + " .plot")))
	var read []string
	for range 5 {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		read = append(read, strings.TrimPrefix(b.text(panel("Blocked sessions")+" .tip"), slow.Format("2006-01-02 ")))
	}
	want(t, "the points, by keyboard", read, "[02:11None 02:10Blocked sessions3 02:09None 02:04None 02:03None]")
	b.shows(panel("Alerts in this range"), "pg_blocking", "1 head blocker ")
	b.do(chromedp.Focus(chromedp.CSS(panel("Waits") + " .plot")))
	b.turn(func() { b.do(chromedp.KeyEvent(kb.End + kb.ArrowLeft + " ")) })
	b.shows(panel("Active at the chosen moment"), "02:10:05", head+"idle in transaction")
	b.turn(func() { b.eval("history.back()") })
	for span, says := range map[string]string{"02:05 to 02:08": "Unknown: pg_blocking took no sample", "02:02 to 02:05": "No sample in this range found blocking"} {
		b.do(chromedp.Focus(chromedp.CSS("#title")))
		b.eval(`dispatchEvent(new KeyboardEvent("keydown", {key: "t"}))`) // chromedp would also type the letter
		b.turn(func() { b.do(chromedp.KeyEvent(slow.Format("2006-01-02 ") + span + kb.Enter)) })
		b.shows(panel("Head blockers"), says)
	}
	b.open("#/server/shop?last=15m")
	b.shows(panel("Transactions"), "Unknown: pg_database_stats took no sample")
}

// checkEveryPage draws each page of the sample, on which markup must stay text.
func checkEveryPage(t *testing.T, env *hosttest.Env, s sample) {
	b := signedIn(t, env)
	span := fmt.Sprintf("?from=%s&to=%s", s.from.UTC().Format(time.RFC3339), s.to.UTC().Format(time.RFC3339))
	sound := func() {
		t.Helper()
		address := b.eval("location.hash")
		want(t, address+": errors", b.text(".note.critical"), "")
		want(t, address+": markup that took effect", b.eval(`window.planted ?? document.querySelector("main img, main script")`), "null")
		want(t, address+": broken values", b.eval(`document.querySelector("main").outerHTML.match(/.{0,60}(undefined|NaN|\[object |>null<).{0,20}/)`), "null")
	}
	for _, address := range []string{"#/collection", "#/alerts" + span, "#/", "#/server/machine/collectors?collector=local_disks"} {
		b.open(address)
		sound()
	}
	b.open("#/alerts")
	b.shows(".delivery", "Nobody is told")
	for _, server := range []string{"shop", "ledger", "machine"} {
		b.open("#/server/" + server + span)
		for _, address := range strings.Fields(b.eval(`[...document.querySelectorAll(".tabs a")].map((a) => a.hash).join(" ")`)) {
			b.open(address)
			sound()
		}
	}

	const planted = "<img id=planted"
	for server, operator := range map[string]string{"shop": "Seq Scan", "ledger": "Clustered Index Scan"} {
		b.open("#/server/" + server + "/queries" + span)
		b.turn(func() {
			b.eval(`[...document.querySelectorAll("tbody a")].find((a) => a.textContent.includes(%s)).click()`, quote(planted))
		})
		b.shows("pre.statement", planted)
		b.shows(".plan .step", operator)
		sound()
		b.open("#/server/" + server + "/blocking" + span)
		b.shows(".session.marked", "head blocker", planted)
	}
	b.open("#/server/shop/deadlocks" + span)
	want(t, "PostgreSQL's deadlock", b.eval(`[".session", ".session.marked", "path.wait"].map((s) => document.querySelectorAll(s).length)`), "2,1,2")
	b.open("#/server/ledger/deadlocks" + span)
	b.shows(".session.marked", "Session 70", "victim", markup)
	b.shows(".wait-label", "wants U · held X\napp.dbo.orders")

	b.open("#/server/ledger/queries" + span)
	if exported := b.export("Top queries"); !slices.ContainsFunc(exported, func(row []string) bool { return strings.HasPrefix(row[1], "'=cmd|") }) {
		t.Errorf("no formula is guarded in %q", exported)
	}
}

func TestTimesAndValues(t *testing.T) {
	t.Parallel()
	env, ledger := hosttest.New(t, nil), newLedger(t, fallBack.Add(time.Hour))
	ledger.Update(func(s *sim.State) {
		s.CPU = nil
		for minute := -59; minute < 60; minute += 2 {
			s.CPU = append(s.CPU, sim.CPUSample{At: fallBack.Add(minutes(minute)), SQLServer: int64(10 + 50*min(max(minute, 0), 1)), Idle: 40})
		}
	})
	env.Write("collectors/queues.yaml", queuesFile)
	env.Configure(`servers: [{name: "ledger/1 #?", url: %q, collectors: [cpu_utilization]}, {name: a, url: 'postgres://127.0.0.1', collectors: [queues]}, {name: "..", url: "local://", collectors: [local_memory]}]
collectors: {local_memory: {interval: 1m}}`, ledger.URL())
	env.SetClock(fallBack.Add(time.Hour))
	env.Collect("cpu_utilization")
	env.Import("a", "queues", queuesRows)
	// The second run is a moment late, and the fifth is missed.
	for _, seconds := range []int{59, 121, 179, 239, 359} {
		env.SetClock(fallBack.Add(time.Duration(seconds) * time.Second))
		env.Collect("local_memory")
	}
	b := signedIn(t, env)

	t.Run("a late run leaves no gap, and a missed one does", func(t *testing.T) {
		b.t = t
		b.open(strings.TrimPrefix(dashboard.Link("/", "..", fallBack, fallBack), "/"))
		want(t, "the points of each stretch", b.eval(`[...document.querySelectorAll('%s g:last-of-type .line')].map((p) => p.getAttribute("d").split("L").length)`, panel("Memory")), "4,1")
	})

	t.Run("the repeated hour is two hours", func(t *testing.T) {
		b.t = t
		b.open("#/?q=ledger&tz=server&from=2026-11-01T05:00:00Z&to=2026-11-01T07:00:00Z")
		b.follow(".card")
		b.shows(panel("CPU")+" .time", "01:00 -04:00|", "01:30 -04:00|", "01:00 -05:00|", "01:30 -05:00|", "02:00")
		var cpu []string
		for _, row := range b.export("CPU") {
			if strings.Contains(row[0], " 01:31") {
				cpu = append(cpu, row[0], row[1])
			}
		}
		want(t, "01:31", cpu, "[2026-11-01 01:31:00-04:00 10 2026-11-01 01:31:00-05:00 60]")
	})

	t.Run("dragging zooms, and Back returns", func(t *testing.T) {
		b.t = t
		var left, width, y float64
		_, err := fmt.Sscan(b.eval(`((box) => [box.x, box.width, box.y + 40].join(" "))(document.querySelector(".plot").getBoundingClientRect())`), &left, &width, &y)
		must(t, err)
		b.turn(func() { b.do(chromedp.DragAndDropXY(left+58+(width-72)*0.26, y, left+width+5, y)) })
		want(t, "the range", b.eval(`document.getElementById("range").value`), "2026-11-01 01:31 -04:00 to 02:00")
		b.turn(func() { b.eval("history.back()") })
		want(t, "the range before", b.eval(`document.getElementById("range").value`), "2026-11-01 01:00 -04:00 to 02:00")
	})

	t.Run("a declaration alone gives a page", func(t *testing.T) {
		b.t = t
		b.open("#/server/a/collectors?collector=queues&from=2026-06-01T00:00:00Z&to=2026-06-01T00:10:00Z&sort.rows=-job_id")
		want(t, "the charts", b.text(".lane h2"), "depth|cost|Runs")
		want(t, "a level, a gap and a zero", b.eval(`document.querySelectorAll('%s .dot').length`, panel("depth")), 2)
		want(t, "a chart has its own part of the shared answer", b.export("depth")[:2], "[[time series value] [2026-06-01 02:00:00+02:00 mail 4]]")
		want(t, "the rows, in Berlin", b.text("tbody tr:nth-child(-n+2) td"), "2026-06-01 02:00:10|mail|9007199254740993|4|1.50|2026-06-01 02:00:20|mail|7|NaN|–")
		want(t, "a formula in the export", slices.ContainsFunc(b.export("Newest rows"), func(row []string) bool { return row[1] == "'=1+1" }), true)
		b.open("#/server/a/blocking")
		b.shows(panel("Head blockers"), "Not collected")
	})

	t.Run("a wrong address says what is wrong", func(t *testing.T) {
		b.t = t
		for address, says := range map[string]string{
			"#/nowhere": "no page", "#/server/b": `"b"`, "#/server/a/x": "no tab", "#/server/a?tz=Mars": "not a time zone", "#/server/a?from=x": "no range",
			"#/server/a?tz=server": "has not been collected", "#/server/a/constructor": "no tab",
		} {
			b.open(address)
			b.shows(".note", says)
		}
	})

	t.Run("the host reads what is typed", func(t *testing.T) {
		b.t = t
		enter := func(text string) {
			b.eval(`document.getElementById("range").select()`)
			b.do(chromedp.KeyEvent(text + kb.Enter))
		}
		b.open("#/?q=ledger&tz=server&from=2026-11-01T05:00:00Z&to=2026-11-01T07:00:00Z")
		b.follow(".card")
		b.click("#range")
		enter("last night")
		b.await(`document.querySelector(".reply").textContent.includes("is not a time")`)
		enter("2026-11-01 01:30")
		b.await(`document.querySelector(".reply a")`)
		want(t, "the choice", b.text(".reply a"), "2026-11-01 01:15 -04:00 to 01:45 -04:00|2026-11-01 01:15 -05:00 to 01:45 -05:00")
		b.turn(func() { b.do(chromedp.KeyEvent(kb.Tab + kb.Enter)) })
		want(t, "the second", b.eval(`location.hash.split("?")[1]`), "tz=server&from=2026-11-01T06:15:00Z&to=2026-11-01T06:45:00Z")

		b.open("#/alerts?tz=server") // no server's, so the viewer's
		b.click("#range")
		b.turn(func() { enter("2026-06-01") })
		want(t, "a day in Berlin", b.eval(`location.hash`), "#/alerts?tz=server&from=2026-05-31T22:00:00Z&to=2026-06-01T22:00:00Z")
	})

	t.Run("light and dark", func(t *testing.T) {
		b.t = t
		const background = "getComputedStyle(document.documentElement).backgroundColor"
		before := b.eval(background)
		b.click("#theme")
		want(t, "the background has changed", b.eval(background) != before, true)
	})
	t.Run("plans are trees", func(t *testing.T) { b.t = t; checkPlans(b) })
	t.Run("a link signs in once", func(t *testing.T) { b.t = t; checkSignIn(b, env) })
}

func TestServerTimeOfTheLocalMachineIsThatOfItsCollector(t *testing.T) {
	t.Parallel()
	env := hosttest.New(t, nil)
	env.Environ = []string{"TZ=Asia/Kathmandu"}
	env.MustRun("collect", "--collector", "local_cpu")
	env.Environ = nil
	if report := env.MustRun("report", "local", "--zone", "server"); !strings.Contains(report, "+05:45, in the server's zone") {
		t.Errorf("got %s", report)
	}
}

func TestWithNoConfigTheLinkOpensOnThisMachine(t *testing.T) {
	t.Parallel()
	env := hosttest.New(t, nil)
	env.Collect()
	b := openBrowser(t, env)
	b.do(chromedp.Navigate(b.server.Link()))
	b.await(`document.querySelector('` + panel("Memory") + ` .dot')`)
	b.shows("h1", "This machine")
}
