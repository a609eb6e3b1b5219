package answers_test

import (
	"context"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/storage"
)

// replayed says that each collector's last run is another one than before.
type replayed struct {
	storage.Store
	back *time.Duration
}

func (r replayed) LastSuccesses(ctx context.Context, collectors []string) (map[storage.Stream]time.Time, error) {
	runs, err := r.Store.LastSuccesses(ctx, collectors)
	for stream, at := range runs {
		runs[stream] = at.Add(-*r.back)
	}
	return runs, err
}

// benchmarkAlerts times a pass in which every rule, the disabled ones too, has a new sample on every server, and one in which none has.
func benchmarkAlerts(b *testing.B, e *hosttest.Env) {
	if e.Postgres != nil {
		e.Postgres.Exec("SELECT pg_stat_reset()")
	}
	engine, err := e.Host().AlertEngine(b.Context())
	must(b, err)
	var back time.Duration
	failing := true
	engine.Store = replayed{engine.Store, &back}
	engine.Pulse = func(*runner.Job) runner.Pulse {
		return runner.Pulse{LastSuccess: fleetEnd.Add(-back), Failing: failing}
	}
	b.Run("full", func(b *testing.B) {
		timeCalls(b, func() error { back = time.Hour - back; return engine.Pass(b.Context()) })
		b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/(2*perEngine)/config.DefaultAlertInterval.Seconds(), "%interval/server")
	})
	failing = false
	measure(b, "idle", func() error { return engine.Pass(b.Context()) })
	if alerts, err := e.Host().Alerts(b.Context(), struct{}{}); err != nil || len(alerts.Broken) > 0 || len(alerts.Firing) == 0 {
		b.Fatalf("got %v, the broken rules %q and %d alerts", err, alerts.Broken, len(alerts.Firing))
	}
	if e.Restart(); e.Postgres != nil { // its sessions report their statistics as they end
		const scanned = "SELECT c.relname FROM pg_stat_user_tables JOIN pg_class c ON c.oid = relid WHERE reltuples > 100000 AND seq_tup_read > 0"
		if tables := e.Postgres.Rows(scanned); len(tables) > 0 {
			b.Errorf("no index served the rules on %s", tables)
		}
	}
}
