package examples_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/plugintest"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

const appTables = `
CREATE TABLE audit_log (id bigint, logged_at timestamp, logged_at_utc timestamptz, user_name text, action text);
CREATE TABLE jobs (id bigint, queue text, state text, attempts int, updated_at timestamptz);`

// loadCollectorFiles loads all the files, so that none may clash with another or with a built-in.
func loadCollectorFiles(t *testing.T, e *hosttest.Env) {
	must(t, os.CopyFS(filepath.Join(e.Dir, "collectors"), os.DirFS(example(t, "collectors"))))
}

func TestApplicationFiles(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		source := pgtest.New(t)
		loadCollectorFiles(t, e)
		e.Configure(`servers: [{name: app, url: %q, collectors: [app_audit_log, app_jobs]}]`, source.URL)
		source.Exec(appTables + `
			INSERT INTO audit_log VALUES (1, '2025-11-02 00:30', NULL, 'app', 'from before the twin'),
			                             (2, '2025-11-02 01:50', '2025-11-02 05:50Z', 'app', 'summer time');
			INSERT INTO jobs VALUES (1, 'mail', 'running', 1, now()), (2, 'mail', 'waiting', 0, now())`)
		e.MustRun("collect")

		source.Exec(`
			INSERT INTO audit_log VALUES (3, '2025-11-02 01:10', '2025-11-02 06:10Z', 'app', 'the repeated hour'),
			                             (4, '2025-11-02 01:15', NULL, 'app', 'from an old client');
			UPDATE jobs SET state = 'done', updated_at = now() WHERE id = 1`)
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT id, action FROM app_audit_log ORDER BY id",
			"1|from before the twin", "2|summer time", "3|the repeated hour", "4|from an old client")
		e.Expect("SELECT id, state FROM app_jobs ORDER BY id", "1|done", "2|waiting")
	})
}

func TestApplicationFilesPassTheKit(t *testing.T) {
	t.Parallel()
	source, e := pgtest.New(t), hosttest.New(t, nil)
	e.Configure(`servers: [{name: app, url: %q}]`, source.URL)
	source.Exec(appTables + `
		INSERT INTO audit_log SELECT n, at AT TIME ZONE 'Asia/Tokyo', at, 'app', 'login'
		FROM generate_series(1, 9) AS n, LATERAL (SELECT now() - n * interval '1 hour') AS t (at);
		INSERT INTO jobs SELECT id, 'mail', 'done', 1, logged_at_utc FROM audit_log`)
	conforms(t, e, filepath.Join(example(t, "collectors"), "app_audit_log.yaml"), plugintest.Once, plugintest.Since, plugintest.Twin)
	conforms(t, e, filepath.Join(example(t, "collectors"), "app_jobs.yaml"), plugintest.Once, plugintest.Since)
}

func TestCatalogFiles(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		server := pgtest.Private(t, "max_prepared_transactions=1")
		loadCollectorFiles(t, e)
		home, other := server.Database(t, "postgres"), server.NewDatabase(t)
		home.Exec("CREATE ROLE monitor LOGIN PASSWORD 'monitor-password'")
		e.Configure(`servers: [{name: pg, url: %q, collectors: [pg_prepared_transactions, pg_slru_activity, pg_maintenance_history]}]`,
			home.URLFor("monitor:monitor-password"))
		maintain := func(database *pgtest.Database, command, counter string) {
			database.Exec(command + " orders")
			hosttest.Eventually(t, "the statistics", func() bool {
				return slices.Equal(database.Rows("SELECT "+counter+" FROM pg_stat_user_tables"), []string{"1"})
			})
		}
		for _, database := range []*pgtest.Database{home, other} {
			database.Exec("CREATE TABLE orders (id int)")
			maintain(database, "ANALYZE", "analyze_count")
		}
		home.Exec("BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'forgotten'")
		e.MustRun("collect")

		home.Exec("ROLLBACK PREPARED 'forgotten'")
		maintain(other, "VACUUM", "vacuum_count")
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT gid, database_name, owner_name FROM pg_prepared_transactions", "forgotten|postgres|postgres")
		e.Expect("SELECT database_name, table_name, operation FROM pg_maintenance_history ORDER BY finished_at",
			"postgres|orders|analyze", other.Name+"|orders|analyze", other.Name+"|orders|vacuum")
		e.Expect(`SELECT sum(blks_hit_delta) > 0, sum(blks_hit_delta) = max(blks_hit) - min(blks_hit)
			FROM pg_slru_activity WHERE cache IN ('Xact', 'transaction')`, "true|true")
	})
}

// The responder runs no SQL. This shows that the file loads, binds its parameters and fits msdb's column types.
func TestSQLServerFile(t *testing.T) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		source, now := sqlservertest.Start(t), time.Now().UTC().Truncate(time.Second)
		hold := func(finished ...time.Time) {
			source.Update(func(state *sqlservertest.State) {
				state.Other = func(_ context.Context, request *tdstest.Request, response *tdstest.Response) error {
					response.Result("backup_set_id int", "database_name nvarchar", "backup_type nvarchar", "is_copy_only bit",
						"started_at datetime", "finished_at datetime", "size_bytes decimal(20,0)", "compressed_bytes decimal(20,0)")
					since, _ := request.Params["since"].Value.(time.Time)
					sinceID, _ := request.Params["since_id"].Value.(int64)
					for i, at := range finished {
						if id := int64(i + 1); !at.Before(since) || id >= sinceID {
							response.Row(id, "orders", "full", false, at.Add(-time.Minute), at, "3000000000", nil)
						}
					}
					return nil
				}
			})
		}
		loadCollectorFiles(t, e)
		e.Configure(`servers: [{name: mssql, url: %q, collectors: [backup_history]}]`, source.URL())
		tooOld, yesterday := now.AddDate(0, 0, -40), now.AddDate(0, 0, -1)
		hold(tooOld, yesterday)
		e.MustRun("collect")

		hold(tooOld, yesterday, yesterday.Add(-30*time.Minute)) // the clock went back
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT backup_set_id, size_bytes, compressed_bytes FROM backup_history ORDER BY backup_set_id", "2|3000000000|", "3|3000000000|")
	})
}
