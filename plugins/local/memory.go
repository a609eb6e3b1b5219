package local

import (
	"context"
	"runtime"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/tidemark/tidemark/sdk"
)

type memoryRow struct {
	UsedPercent    *float64
	TotalBytes     uint64
	UsedBytes      uint64
	AvailableBytes uint64
	CachedBytes    *uint64
	SwapTotalBytes *uint64
	SwapUsedBytes  *uint64
}

func (*machine) collectMemory(ctx context.Context, _ *sdk.Run) ([]memoryRow, error) {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return nil, err
	} else if memory.Total == 0 {
		return nil, sdk.Errorf(sdk.NotApplicable, "this system does not show its memory; on Linux, mount /proc")
	}
	// Cache that the system would give up counts as available, not as used.
	used := memory.Total - min(memory.Available, memory.Total)
	row := memoryRow{UsedPercent: percent(used, memory.Total), TotalBytes: memory.Total, UsedBytes: used, AvailableBytes: memory.Available}
	if runtime.GOOS == "linux" {
		row.CachedBytes = &memory.Cached
	}
	if swap, err := mem.SwapMemoryWithContext(ctx); err == nil {
		row.SwapTotalBytes, row.SwapUsedBytes = &swap.Total, &swap.Used
	}
	return []memoryRow{row}, nil
}
