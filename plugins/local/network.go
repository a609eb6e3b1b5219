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
	Interface              string
	ReceivedBytesPerSecond *float64
	SentBytesPerSecond     *float64
	ReceivedBytes          uint64
	SentBytes              uint64
	ReceivedPackets        uint64
	SentPackets            uint64
	Errors                 uint64
	DroppedPackets         uint64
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
