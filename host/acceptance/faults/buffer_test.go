//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage"
)

type gaugeRow struct {
	Run, N  int64
	ReadAt  time.Time
	Padding string
}

// gauges are snapshots whose runs are numbered, so that the store shows which are missing.
func gauges() (p sdk.Plugin) {
	for _, name := range []string{"gauge", "other_gauge"} {
		var runs atomic.Int64
		declaration := sdk.Declaration{Name: name, Engine: sdk.Local, Kind: sdk.Snapshot, Interval: time.Second}
		p.Collectors = append(p.Collectors, sdk.NewCollector(declaration, func(_ context.Context, run *sdk.Run, rows *sdk.Rows[gaugeRow]) error {
			var options struct {
				RowSize, Seconds int
				FailOnce         string
			}
			err, readAt := run.Server.Options.Decode(&options), time.Now()
			if os.Remove(options.FailOnce) == nil {
				return sdk.Errorf(sdk.Data, "a passing fault")
			}
			time.Sleep(time.Duration(options.Seconds) * time.Second)
			for n, number := int64(0), runs.Add(1); n < 10 && err == nil; n++ {
				err = rows.Add(gaugeRow{number, n, readAt, strings.Repeat("x", options.RowSize)})
			}
			return err
		}))
	}
	return p
}

func serveGauge(e *hosttest.Env, options string) {
	e.InstallSelf("gauges", "gauges")
	e.Configure("servers: [{name: local, url: 'local://', collectors: [gauge], options: {%s}}]", options)
	e.Serve()
	e.AwaitMore(1, okRuns("gauge"))
}

var errDown = fmt.Errorf("%w: it is switched off", storage.ErrUnavailable)

func switchOff(hosttest.Step) error { return errDown }

// missingRows ends an outage, and checks that the store counts exactly the rows that it lacks.
func missingRows(t *testing.T, e *hosttest.Env) int64 {
	t.Helper()
	e.Spy.Hook(nil)
	mended := time.Now()
	hosttest.Patiently(t, "the backlog to land", func() bool { return e.Status().Of("local", "gauge").LastSuccess.After(mended.Add(time.Second)) })
	e.AwaitMore(1, okRuns("gauge"))
	e.Expect("SELECT run FROM gauge GROUP BY run HAVING count(*) <> 10")
	var missing int64
	e.AwaitStatus("as many rows dropped as are missing", func(s hosttest.Status) bool {
		missing = e.Number("SELECT 10 * max(run) - count(*) FROM gauge")
		return s.Healthy() && s.Of("local", "gauge").RowsDropped == missing
	})
	return missing
}

func awaitWaiting(e *hosttest.Env, rows int64) {
	e.AwaitStatus("rows that wait", func(s hosttest.Status) bool { return s.Of("local", "gauge").RowsWaiting >= rows })
}

func TestAFullBufferCountsWhatItDrops(t *testing.T) {
	t.Parallel()
	for name, rowSize := range map[string]int64{"small runs": 10_000, "runs too large to share a commit": 600_000} {
		t.Run(name, func(t *testing.T) {
			hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
				e.BufferSize = 25 * rowSize // two runs
				serveGauge(e, fmt.Sprint("rowsize: ", rowSize))
				e.Spy.Hook(switchOff)
				status := e.AwaitStatus("dropped rows", func(s hosttest.Status) bool { return s.Of("local", "gauge").RowsDropped >= 20 })
				if stream := status.Of("local", "gauge"); stream.RowsWaiting != 20 || !stream.Failing {
					t.Errorf("want a failing stream with 20 rows waiting: %+v", stream)
				}
				if missing := missingRows(t, e); missing < 20 {
					t.Errorf("%d rows are missing, so the buffer held more than it may", missing)
				}
				if e.Number("SELECT count(*) FROM collection_log WHERE message LIKE '%rows of other runs were dropped%'") == 0 {
					t.Error("the log does not tell of the dropped rows")
				}
			})
		})
	}
}

func TestAFailedRunDuringAnOutageDoesNotStopTheNext(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	fault := filepath.Join(e.Dir, "fault")
	serveGauge(e, "failonce: "+fault)
	e.Spy.Hook(switchOff)
	awaitWaiting(e, 10)
	e.Write("fault", "")
	hosttest.Eventually(t, "a run to fail", func() bool { _, err := os.Stat(fault); return err != nil })
	awaitWaiting(e, e.Status().Of("local", "gauge").RowsWaiting+20)
	if missing := missingRows(t, e); missing != 0 {
		t.Errorf("%d rows are missing", missing)
	}
}

func TestACommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		e.BufferSize = 1
		serveGauge(e, "")
		e.Spy.Hook(switchOff)
		e.AwaitStatus("dropped rows", func(s hosttest.Status) bool { return s.Of("local", "gauge").RowsDropped > 0 })
		lost := make(chan struct{})
		lose := sync.OnceValue(func() error { close(lost); return errDown })
		e.Spy.Hook(func(step hosttest.Step) error {
			if step == hosttest.Committed {
				return lose()
			}
			return nil
		})
		<-lost
		missingRows(t, e)
	})
}

func TestAReloadDuringASlowCommitRepeatsNoSnapshot(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		serveGauge(e, "")
		stalled, resume := make(chan struct{}), make(chan struct{})
		stall := sync.OnceFunc(func() { close(stalled); <-resume })
		e.Spy.Hook(func(step hosttest.Step) error {
			if step == hosttest.Committed {
				stall()
			}
			return nil
		})
		<-stalled
		time.AfterFunc(onTime, func() { close(resume) }) // past the grace that a reload gives
		_, err := e.Host().Reload(t.Context(), struct{}{})
		must(t, err)
		<-resume
		e.AwaitMore(3, okRuns("gauge"))
		e.Expect("SELECT read_at FROM gauge GROUP BY read_at HAVING count(*) <> 10")
	})
}

func TestALevelIsStampedWhenItIsReadAndNotWhenItWasDue(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	e.InstallSelf("gauges", "gauges")
	e.Configure("servers: [{name: local, url: 'local://', collectors: [gauge, other_gauge], max_connections: 1, options: {seconds: 2}}]")
	e.Collect()
	stamps := times(t, e, "SELECT collection_time FROM gauge UNION SELECT collection_time FROM other_gauge ORDER BY 1")
	if gap := longestGap(stamps); gap < 2*time.Second {
		t.Errorf("one run waited 2s for the other, but they are stamped %s apart", gap)
	}
}
