package examples_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

func TestPatroniFollowsAFailoverThroughAPeer(t *testing.T) {
	eachStoreWith(t, "patroni", func(t *testing.T, e *hosttest.Env) {
		node := func(name string) string {
			server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(e.Dir, name))))
			t.Cleanup(server.Close)
			return server.Listener.Addr().String()
		}
		e.Configure(`servers: [{name: orders, url: "patroni+http://%s", options: {peers: [%q]}}]`, node("db1"), node("db2"))
		e.Write("db1/history", `[[1, 25165984, "no recovery target specified"]]`)
		e.Write("db1/cluster", `{"members": [
			{"name": "db1", "role": "leader", "state": "running", "timeline": 2},
			{"name": "db2", "role": "replica", "state": "streaming", "timeline": 2, "lag": 4096, "pending_restart": true}]}`)
		e.MustRun("collect")

		e.Write("db1/history", "down")
		e.Write("db1/cluster", "down")
		e.Write("db2/history", `[[1, 25165984, "no recovery target specified"],
			[2, 50332040, "no recovery target specified", "2025-03-01T03:10:01.107079+01:00", "db2"]]`)
		e.Write("db2/cluster", `{"pause": true, "members": [
			{"name": "db1", "role": "replica", "state": "stopped", "lag": "unknown"},
			{"name": "db2", "role": "leader", "state": "running", "timeline": 3}]}`)
		e.MustRun("collect")
		e.MustRun("collect", "--collector", "patroni_failovers")

		e.Expect("SELECT timeline, lsn, happened_at, new_leader FROM patroni_failovers ORDER BY timeline",
			"1|25165984||", "2|50332040|2025-03-01T02:10:01.107079Z|db2")
		e.Expect("SELECT name, role, state, timeline, lag_bytes, pending_restart, paused FROM patroni_members ORDER BY collection_time, name",
			"db1|leader|running|2||false|false", "db2|replica|streaming|2|4096|true|false",
			"db1|replica|stopped|||false|true", "db2|leader|running|3||false|true")
	})
}
