package local

import (
	"context"
	"maps"
	"slices"

	"github.com/shirou/gopsutil/v4/net"

	"github.com/tidemark/tidemark/sdk"
)

// networkRow has rates since the last run, and totals since the interface came up.
type networkRow struct {
	Interface              string   `doc:"The interface's name."`
	ReceivedBytesPerSecond *float64 `unit:"bytes" doc:"Received each second since the last run."`
	SentBytesPerSecond     *float64 `unit:"bytes" doc:"Sent each second since the last run."`
	ReceivedBytes          uint64   `unit:"bytes" doc:"Received since the interface came up."`
	SentBytes              uint64   `unit:"bytes" doc:"Sent since the interface came up."`
	ReceivedPackets        uint64   `unit:"packets" doc:"Received since the interface came up."`
	SentPackets            uint64   `unit:"packets" doc:"Sent since the interface came up."`
	Errors                 uint64   `unit:"errors" doc:"Errors in both directions since the interface came up."`
	DroppedPackets         uint64   `unit:"packets" doc:"Dropped in both directions since the interface came up."`
}

type interfaces map[string]net.IOCountersStat

// readInterfaces leaves out those that have never carried a byte.
func readInterfaces(ctx context.Context) (interfaces, error) {
	all, err := net.IOCountersWithContext(ctx, true)
	used := interfaces{}
	for _, counters := range all {
		if counters.BytesRecv > 0 || counters.BytesSent > 0 {
			used[counters.Name] = counters
		}
	}
	return used, err
}

func traffic(before, after interfaces, seconds float64) (rows []networkRow) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		now := after[name]
		row := networkRow{
			Interface: name, ReceivedBytes: now.BytesRecv, SentBytes: now.BytesSent, ReceivedPackets: now.PacketsRecv, SentPackets: now.PacketsSent,
			Errors: now.Errin + now.Errout, DroppedPackets: now.Dropin + now.Dropout,
		}
		if was, seen := before[name]; seen && was.BytesRecv <= now.BytesRecv && was.BytesSent <= now.BytesSent {
			row.ReceivedBytesPerSecond = rounded(float64(now.BytesRecv-was.BytesRecv) / seconds)
			row.SentBytesPerSecond = rounded(float64(now.BytesSent-was.BytesSent) / seconds)
		}
		rows = append(rows, row)
	}
	return rows
}

func (m *machine) collectNetwork(ctx context.Context, _ *sdk.Run) ([]networkRow, error) {
	before, after, seconds, err := m.network.next(ctx)
	return traffic(before, after, seconds), err
}
