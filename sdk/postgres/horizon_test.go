package postgres_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

// stream makes runs that hand their state on, as the host does.
type stream struct {
	t     *testing.T
	db    *pgtest.Database
	p     *postgrestest.Plugin
	state []byte
}

func newStream(t *testing.T, db *pgtest.Database, url string) *stream {
	return &stream{t: t, db: db, p: start(t, url, events("c", "SELECT 1 AS id, now() AS at"))}
}

func (s *stream) micros(expression string) int64 {
	n, err := strconv.ParseInt(s.db.Rows("SELECT (extract(epoch FROM " + expression + ") * 1e6)::int8")[0], 10, 64)
	if err != nil {
		s.t.Fatal(err)
	}
	return n
}

// run gives the horizon and the server's clock.
func (s *stream) run() (horizon, clock int64) {
	result := s.p.Run(&protocol.CollectRequest{Collector: "c", State: s.state})
	s.state = result.State
	at, err := time.Parse(time.RFC3339, result.Rows[0]["at"])
	if err != nil {
		s.t.Fatal(err)
	}
	return result.Horizon.GetUtc(), at.UnixMicro()
}

func (s *stream) wantHeldAt(want int64) {
	s.t.Helper()
	if horizon, _ := s.run(); horizon != want {
		s.t.Errorf("the horizon is %d µs from where it should be held", horizon-want)
	}
}

func (s *stream) wantFree() (clock int64) {
	s.t.Helper()
	horizon, clock := s.run()
	if horizon != clock {
		s.t.Errorf("the horizon is %d µs from the server's clock", horizon-clock)
	}
	return clock
}

const openTransaction = "(SELECT xact_start FROM pg_stat_activity WHERE state = 'idle in transaction' AND datname = current_database())"

func TestHorizonWaitsForAVisibleTransaction(t *testing.T) {
	db := pgtest.New(t)
	s := newStream(t, db, db.URL)
	hold(t, pgtest.New(t), "BEGIN; SELECT") // in another database
	s.wantFree()
	writer := hold(t, db, "BEGIN; SELECT")
	s.wantHeldAt(s.micros(openTransaction))
	s.wantHeldAt(s.micros(openTransaction))
	writer("COMMIT")
	s.wantFree()
}

func TestHorizonWaitsForAHiddenTransaction(t *testing.T) {
	db := pgtest.New(t)
	_, url := postgrestest.Login(db)
	s := newStream(t, db, url)
	writer := hold(t, db, "BEGIN; SELECT")
	s.wantHeldAt(s.micros("pg_postmaster_start_time()")) // no run has been without it
	writer("COMMIT")
	lastWithout := s.wantFree()

	writer("BEGIN; SELECT")
	s.wantHeldAt(lastWithout)
	horizon, lastWithoutTheNext := s.run()
	if horizon != lastWithout {
		t.Errorf("the horizon moved %d µs under an open transaction", horizon-lastWithout)
	}
	writer("COMMIT; BEGIN; SELECT")
	s.wantHeldAt(lastWithoutTheNext)
	writer("COMMIT")
	s.wantFree()
}

func TestHorizonWaitsForAnUntrackedTransaction(t *testing.T) {
	db := pgtest.New(t)
	s := newStream(t, db, db.URL)
	writer := hold(t, db, "SET track_activities = off")
	lastWithout := s.wantFree()
	writer("BEGIN; SELECT")
	s.wantHeldAt(lastWithout)
}

func TestHorizonWaitsForAPreparedTransactionAcrossARestart(t *testing.T) {
	t.Parallel()
	db := pgtest.Private(t, "max_prepared_transactions=1").NewDatabase(t)
	s := newStream(t, db, db.URL)
	writer := hold(t, db, "BEGIN; CREATE TABLE t ()")
	began := s.micros(openTransaction)
	s.wantHeldAt(began)
	writer("PREPARE TRANSACTION 'p'")
	s.wantHeldAt(began)

	db.Stop() // which also cuts the plugin's idle connection
	if err := db.Start(); err != nil {
		t.Fatal(err)
	}
	s.wantHeldAt(began)
	s.state = nil
	s.wantHeldAt(s.micros("(SELECT prepared FROM pg_prepared_xacts)"))
	db.Exec("COMMIT PREPARED 'p'")
	s.wantFree()
}

func TestLocalHorizonIsTheServersWallClock(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("ALTER DATABASE " + db.Name + " SET timezone = 'Asia/Kathmandu'")
	horizon := newStream(t, db, db.URL).p.Run(all("c")).Horizon
	if offset := time.Duration(horizon.GetLocal()-horizon.GetUtc()) * time.Microsecond; offset != 5*time.Hour+45*time.Minute {
		t.Errorf("offset = %s", offset)
	}
}
