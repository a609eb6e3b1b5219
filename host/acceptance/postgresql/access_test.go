package postgresql_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

func TestTheGrantsScriptIsEnoughForTheDefaultSet(t *testing.T) {
	w := private(t, []string{preloadStatements})
	w.db.Exec("CREATE ROLE tidemark LOGIN PASSWORD 'secret'; CREATE TABLE t AS SELECT 1 AS n; CREATE SEQUENCE s")
	closed := w.db.NewDatabase(t)
	w.db.Exec("REVOKE CONNECT ON DATABASE " + closed.Name + " FROM PUBLIC")
	w.Configure("servers: [{name: db1, url: %q}]", w.db.URLFor("tidemark:secret"))
	if stdout, stderr, code := w.Env.Run("check"); code != 1 || !strings.Contains(stdout+stderr, "GRANT pg_monitor TO tidemark") {
		t.Errorf("with no grant, check exited %d:\n%s%s", code, stdout, stderr)
	}

	script := w.MustRun("grants", "--engine", "postgresql")
	if required := regexp.MustCompile(`(?m)^[^-\n].*`).FindAllString(script, -1); !slices.Equal(required, []string{"GRANT pg_monitor TO tidemark;"}) {
		t.Errorf("the script requires %q", required)
	}
	w.db.Exec(script)
	w.MustRun("collect")
	for _, command := range []string{"check", "status"} {
		output := w.MustRun(command)
		for _, fix := range []string{"CREATE EXTENSION pg_stat_statements", `GRANT CONNECT ON DATABASE "` + closed.Name + `" TO "tidemark"`, "GRANT pg_read_server_files"} {
			if !strings.Contains(output, fix) {
				t.Errorf("%s does not say %s:\n%s", command, fix, output)
			}
		}
	}

	// The optional lines are valid too, but for a role that this version lacks.
	w.db.Exec("CREATE EXTENSION pg_stat_statements; GRANT CONNECT ON DATABASE " + closed.Name + " TO tidemark")
	for _, line := range regexp.MustCompile(`(?m)^-- ((?:GRANT|ALTER) .*)`).FindAllStringSubmatch(script, -1) {
		if w.version() >= 14 || !strings.Contains(line[1], "pg_read_all_data") {
			w.db.Exec(line[1])
		}
	}
	w.Collect()
	w.Expect("SELECT status FROM collection_log WHERE collector = 'pg_statement_stats' ORDER BY collection_time", "not_applicable", "ok")
}

func TestARevokedGrantFailsTheRunAndItsReturnMendsIt(t *testing.T) {
	w := private(t, nil, "pg_replication_stats", "pg_xmin_horizon", "pg_wait_sampling", "pg_server_config", "pg_archiver_stats", "pg_statement_stats")
	w.ends("pg_statement_stats", schemas.NotApplicable, "add pg_stat_statements to shared_preload_libraries and restart the server, then in database")
	w.must(w.db.Restart(preloadStatements))
	w.db.Exec("CREATE EXTENSION pg_stat_statements")
	w.Collect()
	w.db.Exec("REVOKE pg_monitor FROM " + w.login)
	for _, run := range w.TryCollect() {
		if !run.Failed || run.Status != schemas.Permission || !strings.Contains(run.Message, "GRANT pg_monitor TO "+w.login) {
			t.Errorf("%s: %s: %s", run.Collector, run.Status, run.Message)
		}
	}
	w.db.Exec("GRANT pg_monitor TO " + w.login)
	w.Collect()
}

func TestTheDefaultSetThroughATransactionPooler(t *testing.T) {
	w := private(t, []string{preloadStatements})
	w.db.Exec("CREATE EXTENSION pg_stat_statements; CREATE TABLE t ()")
	w.Configure("servers: [{name: db1, url: %q}]", w.db.Pooler(w.login)(w.login+":secret"))
	w.Collect()
	each(t, w.db, 6, "TABLE t")
	w.Collect()
	w.Expect("SELECT calls FROM pg_top_statements WHERE query_text = 'TABLE t'", "6")
	w.Expect("SELECT DISTINCT database_name, table_name FROM pg_autovacuum_stats", w.db.Name+"|t")
}

// TestManyDatabases makes as many as TIDEMARK_DATABASES says. 200 take over a gigabyte.
func TestManyDatabases(t *testing.T) {
	const limit = 4
	count, err := strconv.Atoi(os.Getenv("TIDEMARK_DATABASES"))
	if err != nil {
		count = 12
	}
	w := private(t, nil)
	w.db.Exec("CREATE TABLE t ()")
	postgres := w.db.Database(t, "postgres")
	for i := range count {
		postgres.Exec(fmt.Sprintf("CREATE DATABASE tenant_%d TEMPLATE %s", i, w.db.Name))
	}
	w.Configure("servers: [{name: db1, url: %q, options: {databases: ['tenant_*'], exclude_databases: ['*_0']}}]", w.url)

	// A session that has been closed stays listed until it has left, so only those that wait for the host are counted.
	const ours = " FROM pg_stat_activity WHERE application_name = 'tidemark' AND (state <> 'idle' OR wait_event = 'ClientRead')"
	var watcher sync.WaitGroup
	done, most, conn := make(chan struct{}), 0, postgres.Connect()
	watcher.Go(func() {
		for now := 0; conn.QueryRow(t.Context(), "SELECT count(*) FROM (SELECT pg_sleep(0.005)) AS pause, LATERAL (SELECT"+ours+") AS s").Scan(&now) == nil; {
			select {
			case <-done:
				return
			default:
				most = max(most, now)
			}
		}
	})
	w.Collect()
	close(done)
	watcher.Wait()
	if t.Log(most, "sessions at most"); most == 0 || most > 2*limit {
		t.Errorf("the limit is %d", limit)
	}
	w.Expect("SELECT count(DISTINCT database_name), min(database_name) FROM pg_autovacuum_stats", fmt.Sprint(count-1, "|tenant_1"))
	await(t, postgres, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname LIKE 'tenant%'")
}
