package local

import (
	"context"
	"runtime"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/tidemark/tidemark/sdk"
)

type memoryRow struct {
	UsedPercent    *float64 `unit:"percent" doc:"The share of memory that is used."`
	TotalBytes     uint64   `unit:"bytes" doc:"Physical memory."`
	UsedBytes      uint64   `unit:"bytes" doc:"Memory that is not available."`
	AvailableBytes uint64   `unit:"bytes" doc:"Free memory, and what the system could take back from its cache."`
	CachedBytes    *uint64  `unit:"bytes" doc:"The file cache. Linux only."`
	SwapTotalBytes *uint64  `unit:"bytes" doc:"Swap space."`
	SwapUsedBytes  *uint64  `unit:"bytes" doc:"Swap space in use."`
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
