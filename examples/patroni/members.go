package main

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// member is a row of patroni_members. A nil pointer is stored as NULL.
type member struct {
	Name, Role, State string
	Timeline          *int64
	LagBytes          *int64
	PendingRestart    bool
	Paused            bool // automatic failover is off for the whole cluster
}

// clusterState is the answer to GET /cluster.
type clusterState struct {
	Pause   bool
	Members []struct {
		Name, Role, State string
		Timeline          *int64
		Lag               json.RawMessage // a number, "unknown", or absent on the leader
		PendingRestart    bool            `json:"pending_restart"`
	}
}

var members = sdk.NewCollector(sdk.Declaration{
	Name: "patroni_members", Description: "Each member's role, state and lag.",
	Engine: engineName, Kind: sdk.Snapshot, Interval: 30 * time.Second, Key: []string{"name"},
}, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[member]) error {
	state, err := get[clusterState](ctx, run.Server.Source.(*cluster), "/cluster")
	if err != nil {
		return err
	}
	for _, m := range state.Members {
		row := member{Name: m.Name, Role: m.Role, State: m.State, Timeline: m.Timeline, PendingRestart: m.PendingRestart, Paused: state.Pause}
		if lag, err := strconv.ParseInt(string(m.Lag), 10, 64); err == nil {
			row.LagBytes = &lag
		}
		if err := rows.Add(row); err != nil {
			return err
		}
	}
	return nil
})
