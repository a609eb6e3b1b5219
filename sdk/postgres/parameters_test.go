package postgres_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// hourly has a row every hour for two days around noon, whose id is its hours from noon, in three spellings.
func hourly(t *testing.T, zone string) *pgtest.Database {
	db := pgtest.New(t)
	db.Exec(fmt.Sprintf(`ALTER DATABASE %s SET timezone = '%s';
		CREATE TABLE t AS SELECT id::int4, at, at AT TIME ZONE 'UTC' AS utc, at AT TIME ZONE '%[2]s' AS wall
		FROM generate_series(-24, 2) id, LATERAL (SELECT timestamptz '2026-06-01 12:00Z' + id * interval '1 hour') s(at)`, db.Name, zone))
	return db
}

func TestTheSessionsZoneHidesNoRow(t *testing.T) {
	exact := []string{
		"SELECT id, at FROM t WHERE at >= @since",
		"SELECT id, at FROM t WHERE at>=@SINCE - interval '1 minute' AND '@since' <> '' -- @other",
		"SELECT id, utc AS at FROM t WHERE utc >= @since",
		"SELECT id, utc AS at FROM t WHERE utc >= @since - interval '1 minute'",
		"SELECT id, utc AS at FROM t WHERE utc >= @since::timestamp",
		"SELECT id, at FROM t WHERE at >= greatest(@since, now() - interval '100 years')",
		"SELECT id, at AT TIME ZONE 'UTC' AS at FROM t WHERE at >= @since",
		"SELECT id, wall::timestamptz AS at FROM t WHERE wall::timestamptz >= @since",
	}
	// These may return earlier rows too, which the host drops.
	generous := []string{
		"SELECT id, utc AS at FROM t WHERE utc >= @since AT TIME ZONE 'UTC'",
		"SELECT id, utc AS at FROM t WHERE utc AT TIME ZONE 'UTC' >= @since",
		"SELECT id, utc AS at FROM t WHERE utc >= @since AND at >= @since",
		"SELECT id, utc AS at FROM t WHERE utc >= @since::timestamptz",
		"SELECT id, utc AS at FROM t WHERE utc >= greatest(@since, now() - interval '100 years')",
		"WITH mark AS (SELECT @since AS since) SELECT id, utc AS at FROM t, mark WHERE utc >= since",
		"SELECT id, utc AT TIME ZONE 'UTC' AS at FROM t WHERE utc >= @since",
		"SELECT id, wall::timestamptz AS at FROM t WHERE wall >= @since",
		"SELECT id, utc AS at FROM t WHERE utc >= @since AND id < 1 UNION ALL SELECT id, utc FROM t WHERE utc >= @since AND id >= 1",
	}
	for _, zone := range []string{"Asia/Tokyo", "America/Los_Angeles"} {
		queries := slices.Concat(exact, generous)
		var files []string
		for i, query := range queries {
			files = append(files, events(fmt.Sprint("c", i), query))
		}
		p := start(t, hourly(t, zone).URL, files...)
		for i, query := range queries {
			t.Run(zone+" "+query, func(t *testing.T) {
				name := fmt.Sprint("c", i)
				got := p.Run(since(name, protocol.Frame_FRAME_UTC, noon)).Select("id", "at")
				if i >= len(exact) {
					got = got[max(len(got)-3, 0):]
				}
				want(t, got, "0|2026-06-01T12:00:00Z", "1|2026-06-01T13:00:00Z", "2|2026-06-01T14:00:00Z")
				if n := len(p.Run(all(name)).Rows); n != 27 {
					t.Errorf("a first run read %d of 27 rows", n)
				}
			})
		}
	}
}

func TestTwinParameters(t *testing.T) {
	p := start(t, hourly(t, "Asia/Tokyo").URL, `
name: c
engine: postgresql
kind: events
columns: [{name: id, type: int64}, {name: wall, type: timestamp}, {name: utc, type: timestamptz}, {name: is_utc, type: bool}]
key: [id]
watermark: {column: wall, utc_twin: utc, numeric_twin: id}
query: SELECT id, wall, utc, @since_is_utc AS is_utc FROM t WHERE (utc >= @since_utc AND wall >= @since_local) OR id >= @since_id
`)
	// Without a numeric mark, @since_id is the largest int64, and id is an int4.
	want(t, p.Run(since("c", protocol.Frame_FRAME_UTC, noon.Add(time.Hour))).Select("id", "is_utc"), "1|true", "2|true")
	want(t, p.Run(since("c", protocol.Frame_FRAME_LOCAL, noon.Add(10*time.Hour))).Select("id", "is_utc"), "1|false", "2|false")
	request := since("c", protocol.Frame_FRAME_UTC, noon.Add(time.Hour+time.Microsecond))
	want(t, p.Run(request).Select("id"), "2")
	request.SinceId = new(int64(0))
	want(t, p.Run(request).Select("id"), "0", "1", "2")
}

func TestIntegerWatermarkAndRowCap(t *testing.T) {
	p := start(t, hourly(t, "UTC").URL, `{name: c, engine: postgresql, kind: events, columns: [{name: id, type: int64}], key: id,
		watermark: {column: id}, query: "SELECT id FROM t WHERE id >= @since ORDER BY id LIMIT 3"}`)
	first := p.Run(all("c"))
	want(t, first.Select("id"), "-24", "-23", "-22")
	last := p.Run(&protocol.CollectRequest{Collector: "c", Since: new(int64(1))})
	want(t, last.Select("id"), "1", "2")
	if !first.Capped || last.Capped {
		t.Errorf("capped = %v then %v, want true then false", first.Capped, last.Capped)
	}
}
