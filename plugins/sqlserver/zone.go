package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed zone_offsets.sql
var zoneOffsetsSQL string

func zoneOffsetsFor(d mssql.Detail) string {
	if d.AtLeast(mssql.SQL2022) {
		return zoneOffsetsSQL
	}
	return strings.ReplaceAll(zoneOffsetsSQL, "CURRENT_TIMEZONE_ID()", "N''")
}

// quarter divides every moment at which a zone changes its offset.
const quarter = 15 * time.Minute

func offsetOf(t time.Time) int {
	_, offset := t.Zone()
	return offset
}

// zoneOffsets gives the server's UTC offset, in seconds, at the moments from oldest on. Last is the last run's reading, if any.
func zoneOffsets(ctx context.Context, s server, run *sdk.Run, last, now ticks, oldest time.Time) (func(time.Time) int, error) {
	current, offsets := offsetOf(now.Now), map[int64]int{}
	offsetAt := func(t time.Time) int {
		if offset, ok := offsets[t.Truncate(quarter).Unix()]; ok {
			return offset
		}
		return current
	}
	earlier := last.Now
	if earlier.IsZero() {
		earlier = now.started()
	} else if offsetOf(earlier) == current && now.Now.Sub(earlier) < 24*time.Hour {
		return offsetAt, nil // no zone changes and changes back within a day
	}
	type span struct {
		QuarterStart              time.Time
		LeastMinutes, MostMinutes int64
	}
	unsure := false
	err := s.Query(ctx, zoneOffsetsFor(s.is), func(rows *mssql.Rows) error {
		return mssql.Each(rows, func(q span) error {
			if q.LeastMinutes == q.MostMinutes {
				offsets[q.QuarterStart.Unix()] = int(q.LeastMinutes) * 60
			} else if q.QuarterStart.Before(now.Now) {
				unsure = true
			}
			return nil
		})
	}, sql.Named("first", oldest.Truncate(quarter).UTC()), sql.Named("now", now.Now), sql.Named("earlier", earlier))
	const guess = "local stamps from before a clock change may be off by that change, though the UTC stamps are right"
	switch {
	case mssql.ErrorNumber(err) != 0: // as where lightweight pooling rules out AT TIME ZONE
		run.Warnf("%s: %v", guess, err)
	case err != nil:
		return nil, err
	case unsure:
		run.Warnf("%s: the server does not name its time zone", guess)
	}
	return offsetAt, nil
}

// started is when the server started, in its offset of that moment. It is Now once drift could hide an hour's change.
func (t ticks) started() time.Time {
	at := t.instant(t.StartTicks).In(t.Now.Location())
	if t.Now.Sub(at) > 200*24*time.Hour {
		return t.Now
	}
	change := t.StartTime.Sub(rows.WallClock(at)).Round(time.Hour)
	return at.In(time.FixedZone("", offsetOf(t.Now)+int(change.Seconds())))
}
