package kit

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

func TestMain(m *testing.M) { hosttest.Main(m, hosttest.Parts{}) }

const password = "kit-s3cret;x"

// source sets up a server for one collector. It lists the rules that must pass, not merely not fail.
type source func(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule)

// sources has an entry for every built-in collector with a watermark.
var sources = map[string]map[string]source{
	"cpu_utilization": {
		"ring":     fedSQLServer(nil, plugintest.Twin),
		"azure":    fedSQLServer(func(s *sqlservertest.State) { s.Azure = true }, plugintest.Twin),
		"drifting": driftingSQLServer,
	},
	"memory_pressure_events": {"ring": fedSQLServer(nil, plugintest.Ties), "drifting": driftingSQLServer},
	"job_history":            {"fed": fedSQLServer(nil, plugintest.Ties)},
	"default_trace_events":   {"fed": fedSQLServer(nil, plugintest.Ties)},
	"system_health_events":   {"fed": fedSQLServer(nil, plugintest.Ties)},
	"deadlocks":              {"files": fedSQLServer(nil, plugintest.Ties), "azure": fedSQLServer(func(s *sqlservertest.State) { s.Azure = true }, plugintest.Ties)},
	"blocked_process_report": {"ring": fedSQLServer(nil, plugintest.Ties)},
	"attention":              {"ring": fedSQLServer(nil, plugintest.Ties)},
	"long_query_completions": {"ring": fedSQLServer(nil, plugintest.Ties)},
	"column_stats":           {"fed": fedSQLServer(nil, plugintest.Ties)},
	"schema_objects": {"live": func(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule) {
		_, server := startSQLServer(t)
		return server, nil, anySource // its stamp is the time of the run, which no feed can set
	}},
	"query_store":        {"fed": fedSQLServer(nil, plugintest.Ties)},
	"pg_cpu_utilization": {"live": livePostgreSQL},
	"pg_deadlocks":       {"live": loggingPostgreSQL},
	"pg_log_events":      {"live": loggingPostgreSQL},
	"pg_plan_capture":    {"live": loggingPostgreSQL},
}

var (
	anySource  = []plugintest.Rule{plugintest.Runs, plugintest.Fit, plugintest.Once, plugintest.Resume, plugintest.Secrets}
	repeatable = append([]plugintest.Rule{plugintest.Stable, plugintest.Since}, anySource...)
	fed        = append([]plugintest.Rule{plugintest.Late, plugintest.Autumn, plugintest.Upgrade, plugintest.Reseed}, repeatable...)
)

func startSQLServer(t *testing.T) (*sqlservertest.Server, plugintest.Server) {
	s := sqlservertest.Start(t)
	s.Update(func(state *sqlservertest.State) { state.Password = password })
	return s, plugintest.Server{URL: s.URL(), Secret: password}
}

func fedSQLServer(change func(*sqlservertest.State), also plugintest.Rule) source {
	return func(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule) {
		s, server := startSQLServer(t)
		if change != nil {
			s.Update(change)
		}
		newYork, err := time.LoadLocation("America/New_York")
		if err != nil {
			t.Fatal(err)
		}
		feed := func(events []plugintest.Event) error {
			s.Update(func(state *sqlservertest.State) {
				state.Clear()
				if state.Zone = events[0].At.Location(); state.Zone.String() == "EDT" {
					state.Zone = newYork
				}
				for _, e := range events {
					state.Add(e.ID, e.At)
				}
			})
			return nil
		}
		return server, feed, append([]plugintest.Rule{also}, fed...)
	}
}

// driftingSQLServer never gives a ring's record the same time twice, as a real server's two clocks do not.
func driftingSQLServer(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule) {
	s, server := startSQLServer(t)
	var drifting sync.WaitGroup
	drifting.Go(func() {
		for t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
			s.Update(func(state *sqlservertest.State) {
				state.Drift = (state.Drift + time.Millisecond) % (499 * time.Millisecond)
			})
		}
	})
	t.Cleanup(drifting.Wait)
	return server, nil, repeatable
}

func livePostgreSQL(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc/stat")
	}
	return plugintest.Server{URL: pgtest.New(t).URL, Secret: password}, nil, append([]plugintest.Rule{plugintest.Cancel}, anySource...)
}

// loggingPostgreSQL has a plan in its log, and an error that reads as a deadlock.
func loggingPostgreSQL(t *testing.T) (plugintest.Server, plugintest.Feed, []plugintest.Rule) {
	db := pgtest.Private(t, "logging_collector=on", "shared_preload_libraries=auto_explain", "auto_explain.log_format=json").Database(t, "postgres")
	db.Exec("SET auto_explain.log_min_duration = 0; SELECT 1")
	file, err := os.OpenFile(filepath.Join(db.Dir, db.Rows("SELECT pg_current_logfile()")[0]), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.WriteString("2020-01-01 00:00:00.000 UTC [7] ERROR:  deadlock detected\n")
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return plugintest.Server{URL: db.URL, Secret: password}, nil, repeatable
}

func TestEveryWatermarkedBuiltInHasASource(t *testing.T) {
	var watermarked []string
	for _, c := range plugins.Bundle("").Collectors {
		if c.Kind.Watermarked() {
			watermarked = append(watermarked, c.Name)
		}
	}
	if covered := slices.Sorted(maps.Keys(sources)); !slices.Equal(covered, slices.Sorted(slices.Values(watermarked))) {
		t.Errorf("the kit runs on %v, and the watermarked built-ins are %v; give each a source", covered, watermarked)
	}
}

func TestBuiltInsConform(t *testing.T) {
	t.Parallel()
	binary := hosttest.Binary(t)
	var all sync.WaitGroup // each mostly waits, so all run at once
	for collector, variants := range sources {
		for variant, start := range variants {
			all.Go(func() {
				t.Run(collector+"/"+variant, func(t *testing.T) {
					server, feed, mustPass := start(t)
					report := plugintest.Run(t, plugintest.Config{
						Command: client.Command{Path: binary}, Collectors: []string{collector},
						Servers: []plugintest.Server{server}, Feeds: map[string]plugintest.Feed{collector: feed},
					})
					for _, result := range report.With(plugintest.NotRun) {
						if slices.Contains(mustPass, result.Rule) {
							t.Errorf("%s", result)
						}
					}
				})
			})
		}
	}
	all.Wait()
}
