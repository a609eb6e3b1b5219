//go:build linux

package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
)

func snapshotOf(query string) string {
	return "kind: snapshot\ncolumns: [{name: n, type: int64}]\nquery: " + query
}

func TestAReloadTouchesOnlyWhatChanged(t *testing.T) {
	s := newSite(t)
	const hourly = "collectors: {gated: {interval: 1h, timeout: 5m}, once: {interval: 1h}}"
	h := s.newHost(hourly, s.server("kept", "collectors: [orders, gated, once, edited, dropped]"), "removed", "{name: local, url: 'local://', collectors: [steady, replaced]}")
	h.writeCollector("gated", snapshotOf("SELECT 7 AS n FROM pg_advisory_xact_lock_shared(1)"))
	for _, name := range []string{"once", "edited", "dropped"} {
		h.writeCollector(name, snapshotOf("SELECT 1 AS n"))
	}
	h.InstallSelf("steady", "pid steady")
	h.InstallSelf("replaced", "pid replaced")
	gate := s.source.Connect()
	_, err := gate.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
	must(t, err)
	h.start()
	await(t, s.store, "SELECT count(*) FROM checkpoints", "9")
	const sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = "
	connections := s.source.Rows(sessions + "'kept'")

	h.writeCollector("edited", snapshotOf("SELECT 2 AS n"))
	h.writeCollector("added", snapshotOf("SELECT 3 AS n"))
	must(t, os.Remove(filepath.Join(h.Dir, "collectors", "dropped.yaml")))
	h.InstallSelf("replaced", "pid replaced")
	h.configure(hourly, s.server("kept", "tags: [new], collectors: [orders, gated, once, edited, added]"), "new", "{name: local, url: 'local://', collectors: [steady, replaced]}")
	h.signal(syscall.SIGHUP)
	h.awaitLog("reloaded")
	h.MustRun("reload")
	s.awaitRuns(8)

	expect(t, s.store, "SELECT DISTINCT n FROM edited UNION SELECT n FROM added ORDER BY 1", "1", "2", "3")
	expect(t, s.store, "SELECT count(DISTINCT n) FROM steady UNION ALL SELECT count(DISTINCT n) FROM replaced", "1", "2")
	expect(t, s.store, "SELECT count(*) FROM once", "1")
	await(t, s.source, sessions+"'removed'")
	if now := s.source.Rows(sessions + "'kept'"); slices.ContainsFunc(connections, func(pid string) bool { return !slices.Contains(now, pid) }) {
		t.Errorf("the connections were %v, and are %v", connections, now)
	}
	must(t, gate.Close(t.Context()))
	await(t, s.store, "SELECT n FROM gated", "7")
	expect(t, s.store, "SELECT collector, message FROM collection_log WHERE status <> 'ok'")
	// Each stream has read its checkpoint once: 10 at the start, 4 new ones, and the edited one again.
	series := h.metrics("")
	if misses := series["tidemark_cache_misses_total"]; misses > 15 {
		t.Errorf("%v cold runs", misses)
	}
	for name := range series {
		if strings.Contains(name, `"removed"`) || strings.Contains(name, `"dropped"`) {
			t.Errorf("the host still has %s", name)
		}
	}
	if plugins := hosttest.Children(h.Pid); len(plugins) != 3 {
		t.Errorf("plugins: %v", plugins)
	}
}

func TestAReloadMovesAServerToItsNewURL(t *testing.T) {
	s := newSite(t)
	h := s.newHost("", "shop").start()
	s.awaitRuns(3)
	h.configure("", strings.Replace(s.server("shop", ""), "application_name=shop", "application_name=moved", 1))
	h.MustRun("reload")
	await(t, s.source, "SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database() AND application_name <> ''", "moved")
	s.audit(1)
	expect(t, s.store, "SELECT collector, message FROM collection_log WHERE status <> 'ok'")
}

func TestChangedPasswordsNeedNoReload(t *testing.T) {
	s := newSite(t)
	login := "rotated_" + s.store.Name
	s.store.Exec("CREATE ROLE " + login + " SUPERUSER LOGIN PASSWORD 'first-secret'")
	store := *s.store
	store.URL = store.URLFor(login)
	h := s.newHostOn(&store, "store_password_file: password", fmt.Sprintf("{name: shop, url: %q, password_file: password}", s.source.URLFor(login)))
	h.Write("password", "first-secret\n")
	h.start()
	s.awaitRuns(3)
	s.store.Exec("ALTER ROLE " + login + " PASSWORD 'second-secret'")
	s.store.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + login + "'")
	h.awaitLog("refused the login")
	hosttest.Patiently(t, "the server to show as down", func() bool {
		up, known := h.metrics("")[`tidemark_server_up{server="shop"}`]
		return known && up == 0
	})
	h.Write("password", "second-secret\n")
	s.audit(1)
	if log := h.Output.String(); strings.Contains(log, "-secret") || strings.Contains(log, "reloaded") {
		t.Error(log)
	}
}

func TestADBAAddsAQueryAndKillsTheHostMidRun(t *testing.T) {
	s := newSite(t)
	s.source.Exec("CREATE TABLE audit AS SELECT n AS id, now() AS at, 'login' AS action FROM generate_series(1, 3) AS n")
	h := s.newHost("", "shop").start()
	const file = `kind: events
columns: [{name: id, type: int64}, {name: at, type: timestamptz}, {name: action, type: text}]
key: [id]
watermark: {column: at}
query: SELECT id, at, action FROM audit, pg_advisory_xact_lock_shared(1) WHERE at >= @since`
	h.writeCollector("audit", file)
	h.configure("", s.server("shop", "collectors: [audit]"))
	if preview := h.MustRun("collect", "--dry-run"); strings.Count(preview, "login") != 3 {
		t.Errorf("the preview:\n%s", preview)
	}
	expect(t, s.store, "SELECT to_regclass('audit')", "")
	h.MustRun("reload")
	await(t, s.store, "SELECT count(*) FROM audit", "3")

	gate := s.source.Connect()
	_, err := gate.Exec(t.Context(), "SELECT pg_advisory_lock(1); INSERT INTO audit SELECT n, now(), 'grant' FROM generate_series(4, 900) AS n")
	must(t, err)
	await(t, s.source, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'", "1")
	h.End(syscall.SIGKILL)
	must(t, gate.Close(t.Context()))
	h.start()

	h.writeCollector("audit", file+"\ntimeot: 5s")
	if _, said, code := h.Run("reload"); code != 1 || !strings.Contains(said, `did you mean "timeout"`) {
		t.Errorf("reload exits %d: %s", code, said)
	}
	s.source.Exec("INSERT INTO audit VALUES (901, now(), 'logout')")
	const all = "SELECT count(*), md5(string_agg(concat(id, at, action), '' ORDER BY id)) FROM audit"
	await(t, s.store, all, s.source.Rows(all)...)
}

func TestADBAFindsAndMendsASilentCollector(t *testing.T) {
	s := newSite(t)
	login := "monitor_" + s.source.Name
	s.source.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'secret' IN ROLE pg_monitor; GRANT SELECT ON orders TO %[1]s", login))
	h := s.newHost("", "other", fmt.Sprintf("{name: shop, url: %q}", s.source.URLFor(login+":secret"))).start()
	s.awaitRuns(6)
	s.awaitRuns(6)
	s.source.Exec("REVOKE SELECT ON orders FROM " + login)
	stream := h.AwaitStatus("the revoked grant", func(status hosttest.Status) bool { return status.Code == 1 }).Of("shop", "orders")
	shown, _, code := h.Run("status")
	line := regexp.MustCompile(`shop +orders +permission .* ago .*` + regexp.QuoteMeta(stream.Watermark) + `.*table orders.*grant that to "` + login)
	if code != 1 || stream.Watermark == "" || stream.LastSuccess.IsZero() || !line.MatchString(shown) {
		t.Errorf("status exits %d:\n%s", code, shown)
	}
	s.source.Exec("INSERT INTO orders (note) SELECT 'backlog' FROM generate_series(1, 500)")
	s.source.Exec("GRANT SELECT ON orders TO " + login)
	h.AwaitStatus("recovery", hosttest.Status.Healthy)
	h.MustRun("rewind", "shop", "orders", "--to", time.Now().Add(-time.Hour).Format(time.RFC3339))
	s.audit(2)
	expect(t, s.store, "SELECT count(*) >= 1 FROM collection_log JOIN servers USING (server_id) WHERE name = 'shop' AND rows_read = (SELECT max(rows_read) FROM collection_log) AND rows_read - rows_stored > 500", "t")
}
