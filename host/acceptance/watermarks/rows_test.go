package watermarks_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
)

func TestRowWithTheMarksOwnTimeLands(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, "cacheable: true", "overlap: 0s", 1), func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 12:00Z', 'A')")
		f.lands(1)
		f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 12:00Z', 'B')")
		f.lands(1)
		f.lands(0)
		f.Expect("SELECT note FROM t ORDER BY 1", "A", "B")
	})
}

func TestLateRowLandsWithinTheOverlap(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 12:00Z')")
		f.lands(1)
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 11:58Z'), (0, '2026-06-01 11:57:59.999999Z')")
		f.lands(1)
		f.Expect("SELECT id FROM t ORDER BY 1", "1", "2")

		if err := f.rewind("2026-06-01 11:00"); err != nil { // the cure for a row that came later than that
			f.Fatal(err)
		}
		f.lands(1)
		f.Expect("SELECT id FROM t ORDER BY 1", "0", "1", "2")
		f.expectMark("2026-06-01T12:00:00Z")
		if err := f.rewind("2026-06-01T12:00:01Z"); err == nil || !strings.Contains(err.Error(), "would skip rows") {
			f.Fatalf("moving the mark forward: %v", err)
		}
	})
}

func TestTransactionOpenLongerThanTheOverlap(t *testing.T) {
	for name, login := range map[string]string{"start visible": "postgres", "start hidden": "plain:plain-password"} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, byTimeTable, strings.Replace(byTime, "cacheable: true", "cacheable: true, overlap: 10ms", 1), func(f *fixture) {
				if login != "postgres" {
					f.source.Exec("DO $$ BEGIN CREATE ROLE plain LOGIN PASSWORD 'plain-password'; EXCEPTION WHEN duplicate_object THEN END $$; GRANT SELECT ON t TO plain")
				}
				f.Configure("servers: [{name: s, url: %q, collectors: [t]}]", f.source.URLFor(login))
				f.source.Exec("INSERT INTO t VALUES (1)")
				f.lands(1)
				commit := f.open("INSERT INTO t VALUES (2)")
				for id := 3; id <= 5; id++ {
					f.source.Exec(fmt.Sprintf("INSERT INTO t SELECT %d, clock_timestamp() FROM pg_sleep(0.03)", id))
					f.lands(1)
				}
				f.Restart()
				f.lands(0)
				commit()
				f.lands(1)
				f.lands(0)
				f.Expect("SELECT id FROM t ORDER BY 1", "1", "2", "3", "4", "5")
				if report := f.Stream("s", "t").Report; report.Rows[0].Count != 1 {
					f.Fatalf("the mark did not catch up: %+v", report)
				}
			})
		})
	}
}

func TestRepeatedAutumnHourOnALocalTimeServer(t *testing.T) {
	const head = "\nkind: events\ncolumns: [{name: id, type: int64}, {name: wall, type: timestamp}, {name: utc, type: timestamptz}]\nkey: [id]\n"
	for name, collector := range map[string]string{
		"UTC twin":     "watermark: {column: wall, utc_twin: utc, cacheable: true}\nquery: SELECT * FROM t WHERE utc >= @since_utc AND wall >= @since_local",
		"numeric twin": "watermark: {column: wall, numeric_twin: id}\nquery: SELECT * FROM t WHERE wall >= @since OR id >= @since_id",
		"no twin":      "watermark: {column: wall}\nquery: SELECT * FROM t WHERE wall >= @since",
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, "id int, wall timestamp, utc timestamptz", head+collector, func(f *fixture) {
				for from := 0; from < 180; from += 15 { // 00:30 EDT to 02:30 EST
					f.source.Exec(`INSERT INTO t SELECT n, u AT TIME ZONE 'America/New_York', u
						FROM generate_series($1::int, $1::int + 14) n, LATERAL (SELECT timestamptz '2026-11-01 04:30Z' + n * interval '1 minute') AS x (u)`, from)
					f.lands(15)
				}
				f.Expect("SELECT count(*), count(DISTINCT utc), count(DISTINCT wall) FROM t", "180|180|120")
			})
		})
	}
}

func TestZonelessTimesIgnoreEveryZoneSetting(t *testing.T) {
	const collector = `
kind: events
columns: [{name: id, type: int64}, {name: wall, type: timestamp}, {name: utc, type: timestamptz}]
key: [id]
watermark: {column: utc}
query: SELECT * FROM t WHERE utc >= @since`
	onBothStores(t, "id int, wall timestamp, utc timestamp", collector, func(f *fixture) {
		for i, zone := range []string{"Asia/Tokyo", "America/Los_Angeles", "Pacific/Kiritimati"} {
			f.source.Exec(fmt.Sprintf("ALTER DATABASE %s SET timezone = '%s'", f.source.Name, zone))
			f.source.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, '2026-03-08 02:3%[1]d', '2026-03-08 07:3%[1]d')", i))
			f.Environ = []string{"TZ=" + zone}
			f.MustRun("collect")
		}
		f.Expect("SELECT wall, utc FROM t ORDER BY id",
			"2026-03-08T02:30:00|2026-03-08T07:30:00Z", "2026-03-08T02:31:00|2026-03-08T07:31:00Z", "2026-03-08T02:32:00|2026-03-08T07:32:00Z")
	})
}

func TestClockThatStepsBackAnHour(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
		f.SetClock(noon)
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 11:59:59Z')")
		f.lands(1)
		f.SetClock(noon.Add(-59 * time.Minute))
		f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 11:00:05Z')")
		f.reports(schemas.OK, "was in the future")
		f.lands(1)
		f.SetClock(noon.Add(time.Minute))
		f.lands(0)
		f.expectMark("2026-06-01T11:59:59Z")
		f.Expect("SELECT id FROM t ORDER BY 1", "1", "2")
	})
}

func TestFutureDatedRowLandsOnceAndLeavesTheMark(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 12:00Z'), (2, '2999-01-01Z')")
		f.lands(2)
		f.expectMark("2026-06-01T12:00:00Z")
		f.source.Exec("INSERT INTO t VALUES (3, '2026-06-01 13:00Z')")
		f.lands(1)
		f.Restart()
		f.lands(0)
		f.Expect("SELECT id FROM t ORDER BY 1", "1", "2", "3")
	})
}

func TestReseed(t *testing.T) {
	const head = "\nkind: events\ncolumns: [{name: id, type: int64}, {name: stamp, type: timestamptz}]\nkey: [id]\n"
	for name, collector := range map[string]string{
		"integer watermark": "watermark: {column: id, cacheable: true}\nquery: SELECT * FROM t WHERE id >= @since",
		"short overlap":     "watermark: {column: id, overlap: 5}\nquery: SELECT * FROM t WHERE id >= @since",
		"numeric twin":      "watermark: {column: stamp, numeric_twin: id, cacheable: true}\nquery: SELECT * FROM t WHERE stamp >= @since OR id >= @since_id",
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, "id serial, stamp timestamptz", head+collector, func(f *fixture) {
				f.source.Exec("INSERT INTO t (stamp) SELECT '2026-06-01 12:00Z' FROM generate_series(1, 100)")
				f.lands(100)
				f.source.Exec("TRUNCATE t RESTART IDENTITY; INSERT INTO t (stamp) SELECT '2026-05-01 12:00Z' FROM generate_series(1, 3)")
				f.reports(schemas.OK, "reseed")
				f.Collect()
				f.Restart()
				f.lands(0)
				f.source.Exec("INSERT INTO t (stamp) VALUES ('2026-05-01 12:00Z')")
				f.lands(1)
				f.Expect("SELECT count(*), max(id) FROM t GROUP BY stamp ORDER BY stamp", "4|4", "100|100")
			})
		})
	}
}

func TestIntegerWatermarkCountsItsOverlapInIDs(t *testing.T) {
	const collector = "\nkind: events\ncolumns: [{name: id, type: int64}]\nkey: [id]\nwatermark: {column: id}\nquery: SELECT id FROM t"
	onBothStores(t, "id int", collector, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (5000)")
		f.lands(1)
		f.source.Exec("INSERT INTO t VALUES (3999), (4000), (5001)")
		f.lands(2)
		f.expectMark("5001")
		f.purgeAll()
		f.lands(0)
	})
}

func TestMicrosecondsSurviveARestart(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, "cacheable: true", "overlap: 0s", 1), func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 10:00:00.654321Z')")
		f.lands(1)
		f.Restart()
		f.lands(0)
		f.Expect("SELECT stamp FROM t", "2026-06-01T10:00:00.654321Z")
	})
}

func TestFailedWriteLeavesTheMark(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 10:00Z')")
		f.lands(1)
		f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 11:00Z'), (3, '2026-06-01 12:00Z')")
		f.Spy.FailOnce(hosttest.Commit, errors.New("no room"))
		f.reports(schemas.Internal, "no room")
		f.expectMark("2026-06-01T10:00:00Z")
		f.lands(2)
		f.Expect("SELECT status, rows_stored FROM collection_log ORDER BY collection_time", "ok|1", "internal|0", "ok|2")
	})
}

func TestMissingWatermarkColumnFailsTheRun(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, "SELECT *", "SELECT id, note", 1), func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1)")
		f.reports(schemas.Data, `no column "stamp"`)
		f.Expect("SELECT count(*) FROM t", "0")
	})
}

func TestKeyThatComesTwiceInOneRunIsCounted(t *testing.T) {
	onBothStores(t, byTimeTable, byTime, func(f *fixture) {
		f.source.Exec("INSERT INTO t (id) VALUES (1), (2), (2), (3)")
		f.reports(schemas.OK, "1 of the rows repeated a key", "id=2")
		f.Expect("SELECT id FROM t ORDER BY 1", "1", "2", "3")
	})
}

func TestRowCapThatCannotProgressIsReported(t *testing.T) {
	onBothStores(t, byTimeTable, byTime+" ORDER BY stamp LIMIT 5", func(f *fixture) {
		f.source.Exec("INSERT INTO t SELECT n, timestamptz '2026-06-01 10:00Z' + n * interval '1 second' FROM generate_series(1, 9) n")
		f.lands(5)
		f.reports(schemas.Data, "row cap", "LIMIT")
	})
}

func TestFirstRunSealsOlderHistoryOnce(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, "cacheable: true", "first_run: 24h, overlap: 7d", 1), func(f *fixture) {
		f.SetClock(time.Now().Add(72 * time.Hour)) // the source's clock counts, not the host's
		f.source.Exec("INSERT INTO t VALUES (1, now() - interval '25 hours'), (2, now() - interval '23 hours')")
		f.lands(1)
		f.Restart()
		f.lands(0)
		f.Expect("SELECT id FROM t", "2")
	})
}

func TestUpsertsKeepTheLatestOfEachKey(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, "events", "upserts", 1), func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 10:01Z', 'later'), (1, '2026-06-01 10:00Z', 'earlier'), (2, '2026-06-01 10:01Z', 'a')")
		f.lands(2)
		for _, note := range []string{"b", "a"} {
			f.source.Exec("UPDATE t SET note = $1 WHERE id = 2", note)
			f.lands(1)
			f.lands(0)
		}
		if stored := f.Import("s", "t", "id,stamp,note\n1,2026-06-01T11:00:00Z,imported\n3,2026-06-01T09:00:00Z,imported\n"); stored != 1 {
			f.Fatalf("the import stored %d rows", stored)
		}
		f.Expect("SELECT id, note FROM t ORDER BY 1", "1|later", "2|a", "3|imported")
	})
}

func TestLargeRunLandsOnceInAnyOrder(t *testing.T) {
	onBothStores(t, byTimeTable, byTime+" ORDER BY hashint4(id)", func(f *fixture) {
		const fill = "INSERT INTO t SELECT n, timestamptz '2026-06-01 10:00Z' + n / 1000 * interval '1 ms', repeat('x', 50) FROM generate_series($1::int, $2::int) n"
		f.source.Exec(fill, 1, 90_000)
		f.Spy.FailOnce(hosttest.Commit, errors.New("crash"))
		f.reports(schemas.Internal, "crash")
		f.lands(90_000)
		f.source.Exec(fill, 90_001, 90_010)
		f.lands(10)
		f.Expect("SELECT count(*), count(DISTINCT id) FROM t", "90010|90010")
	})
}

func TestCountersStoreDeltas(t *testing.T) {
	const collector = "\nkind: counters\ncolumns: [{name: id, type: int64}, {name: total, type: int64, counter: true}]\nkey: [id]\nquery: SELECT * FROM t"
	onBothStores(t, "id int, total bigint", collector, func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, 0)")
		start := time.Now()
		for i, total := range []int{1000, 1100, 1100, 5, 25} {
			f.SetClock(start.Add(time.Duration(i) * time.Minute))
			f.source.Exec("UPDATE t SET total = $1", total)
			if f.Collect(); i == 3 {
				f.Restart()
			}
		}
		f.Expect("SELECT total, total_delta, interval_seconds FROM t ORDER BY collection_time", "1000||", "1100|100|60", "5||60", "25|20|60")
	})
}
