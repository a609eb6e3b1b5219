package postgres

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

//go:embed horizon.sql
var horizonSQL string

// sighting is what a run saw of open transactions. Times are microseconds.
type sighting struct {
	Clock  int64 `json:"clock"`
	Oldest int64 `json:"oldest"` // the earliest start of those that were not prepared
	// Hidden holds, for each whose start cannot be seen, a time that is surely no later.
	Hidden map[string]int64 `json:"hidden,omitempty"`
}

// setHorizon holds the mark back to the oldest open transaction, whose rows are yet to appear.
// Values is the row of horizon.sql, as text.
func setHorizon(run *sdk.Run, values [][]byte) (err error) {
	var numbers [5]int64
	for i := range numbers {
		if numbers[i], err = strconv.ParseInt(string(values[i]), 10, 64); err != nil {
			return fmt.Errorf("reading the server's clock: %w", err)
		}
	}
	booted, offset, leastOffset := numbers[2], numbers[3], numbers[4]
	last := sighting{Clock: booted, Oldest: booted}
	_ = json.Unmarshal(run.EngineState, &last) // without a last run, the server's start is the only sure bound
	now := sighting{Clock: numbers[0], Oldest: numbers[1], Hidden: map[string]int64{}}

	earliest := func(names []byte, unseenAt, oldest int64) int64 {
		for name := range strings.FieldsSeq(string(names)) {
			start, seen := last.Hidden[name]
			if !seen {
				start = unseenAt
			}
			now.Hidden[name], oldest = start, min(oldest, start)
		}
		return oldest
	}
	now.Oldest = earliest(values[5], last.Clock, now.Oldest)
	// A prepared transaction may have been open, under another name, at the last run.
	horizon := earliest(values[6], last.Oldest, now.Oldest)

	if horizon < now.Clock {
		offset = leastOffset
	}
	utc := time.UnixMicro(horizon).UTC()
	run.SetHorizon(utc, utc.Add(time.Duration(offset)*time.Second))
	run.EngineState, err = json.Marshal(now)
	return err
}

const clockSQL = "SELECT (extract(epoch FROM pg_catalog.now()) * 1e6)::int8"

func setClock(run *sdk.Run, values [][]byte) error {
	micros, err := strconv.ParseInt(string(values[0]), 10, 64)
	run.SetHorizon(time.UnixMicro(micros), time.Time{})
	return err
}
