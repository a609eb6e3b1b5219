package local

import (
	"context"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/load"

	"github.com/tidemark/tidemark/sdk"
)

// cpuRow has shares of all cores together, over the last SampleSeconds.
type cpuRow struct {
	CPUPercent       *float64 `unit:"percent" doc:"User, system and stolen time, as a share of all cores. I/O wait counts as idle."`
	UserPercent      *float64 `unit:"percent" doc:"Time in programs."`
	SystemPercent    *float64 `unit:"percent" doc:"Time in the kernel."`
	IowaitPercent    *float64 `unit:"percent" doc:"Idle time with I/O outstanding. Linux only."`
	StealPercent     *float64 `unit:"percent" doc:"Time that the hypervisor gave to others. Linux only."`
	Cores            *int     `unit:"cores" doc:"Logical cores."`
	Load1            *float64 `tidemark:"load_1m" unit:"processes" doc:"The load average over 1 minute. NULL on Windows."`
	Load5            *float64 `tidemark:"load_5m" unit:"processes" doc:"The same over 5 minutes."`
	Load15           *float64 `tidemark:"load_15m" unit:"processes" doc:"The same over 15 minutes."`
	SampleSeconds    *float64 `unit:"s" doc:"The time that the shares cover: since the last run, or half a second on a first run."`
	UTCOffsetMinutes int      `tidemark:"utc_offset_minutes" unit:"minutes" doc:"How far the machine's clock is ahead of UTC."`
}

type cpuTimes struct{ user, system, idle, iowait, steal float64 }

func readCPU(ctx context.Context) (cpuTimes, error) {
	all, err := cpu.TimesWithContext(ctx, false)
	if err != nil {
		return cpuTimes{}, err
	} else if len(all) == 0 {
		return cpuTimes{}, sdk.Errorf(sdk.NotApplicable, "this system does not show its CPU times; on Linux, mount /proc")
	}
	t := all[0] // user and nice include guest time
	if runtime.GOOS == "windows" {
		t.Irq = 0 // its system time includes interrupts
	}
	return cpuTimes{user: t.User + t.Nice, system: t.System + t.Irq + t.Softirq, idle: t.Idle, iowait: t.Iowait, steal: t.Steal}, nil
}

func cpuShares(before, after cpuTimes) cpuRow {
	// Linux may take back I/O wait, and a core that goes offline takes its time along.
	user, system, steal := max(after.user-before.user, 0), max(after.system-before.system, 0), max(after.steal-before.steal, 0)
	idle, iowait := max(after.idle-before.idle, 0), max(after.iowait-before.iowait, 0)
	total := user + system + steal + idle + iowait
	row := cpuRow{CPUPercent: percent(user+system+steal, total), UserPercent: percent(user, total), SystemPercent: percent(system, total)}
	if runtime.GOOS == "linux" {
		row.IowaitPercent, row.StealPercent = percent(iowait, total), percent(steal, total)
	}
	return row
}

func (m *machine) collectCPU(ctx context.Context, _ *sdk.Run) ([]cpuRow, error) {
	before, after, seconds, err := m.cpu.next(ctx)
	if err != nil {
		return nil, err
	}
	row := cpuShares(before, after)
	_, offset := time.Now().Zone()
	row.SampleSeconds, row.UTCOffsetMinutes = rounded(seconds), offset/60
	if cores, err := cpu.CountsWithContext(ctx, true); err == nil && cores > 0 {
		row.Cores = &cores
	}
	if runtime.GOOS != "windows" { // which keeps no load average
		if average, err := load.AvgWithContext(ctx); err == nil {
			row.Load1, row.Load5, row.Load15 = rounded(average.Load1), rounded(average.Load5), rounded(average.Load15)
		}
	}
	return []cpuRow{row}, nil
}
