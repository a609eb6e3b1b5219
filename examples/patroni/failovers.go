package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// failover is a row of patroni_failovers: the end of one timeline.
type failover struct {
	Timeline   int64
	LSN        int64
	Reason     string
	HappenedAt *time.Time
	NewLeader  *string
}

// UnmarshalJSON reads an entry of GET /history, which is an array that may lack its last two values.
func (f *failover) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&f.Timeline, &f.LSN, &f.Reason, &f.HappenedAt, &f.NewLeader})
}

var failovers = sdk.NewCollector(sdk.Declaration{
	Name: "patroni_failovers", Description: "Each failover and switchover.",
	Engine: engineName, Kind: sdk.Events,
	// Not every entry has a time, so the timeline is the mark. A rebuilt cluster repeats timelines, but at other LSNs.
	Key: []string{"timeline", "lsn"}, Watermark: sdk.Watermark{Column: "timeline"},
}, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[failover]) error {
	history, err := get[[]failover](ctx, run.Server.Source.(*cluster), "/history")
	if err != nil {
		return err
	}
	for _, f := range history {
		if f.Timeline < run.SinceID {
			continue
		}
		if err := rows.Add(f); err != nil {
			return err
		}
	}
	return nil
})
