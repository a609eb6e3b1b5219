// Package local collects from the machine that the host runs on.
package local

import (
	"context"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// Engine is the engine that these collectors run on.
var Engine = sdk.Engine{
	Name: sdk.Local, Schemes: []string{sdk.Local},
	Open: func(context.Context, *sdk.Server) (any, error) { return newMachine(), nil },
}

// Collectors lists the built-in collectors.
func Collectors() []sdk.Collector {
	return []sdk.Collector{
		snapshot((*machine).collectCPU, sdk.Declaration{
			Name: "local_cpu", Description: "CPU use and load of this machine.",
			Rollup: []string{"cpu_percent", "user_percent", "system_percent", "iowait_percent", "steal_percent", "load_1m"},
		}),
		snapshot((*machine).collectMemory, sdk.Declaration{
			Name: "local_memory", Description: "Memory and swap of this machine.",
			Rollup: []string{"used_percent", "used_bytes", "available_bytes", "swap_used_bytes"},
		}),
		snapshot((*machine).collectDisks, sdk.Declaration{
			Name: "local_disks", Description: "Space and inodes of each file system.", Key: []string{"mount_point"},
			Rollup: []string{"mount_point", "used_percent", "total_bytes", "used_bytes", "available_bytes"},
		}),
		snapshot((*machine).collectNetwork, sdk.Declaration{
			Name: "local_network", Description: "Traffic of each network interface that has carried any.", Key: []string{"interface"},
			Rollup: []string{"interface", "received_bytes_per_second", "sent_bytes_per_second"},
		}),
	}
}

// machine is what the collectors remember between runs.
type machine struct {
	cpu     sampler[cpuTimes]
	network sampler[interfaces]
	disks   disks
}

func newMachine() *machine {
	return &machine{cpu: sampler[cpuTimes]{read: readCPU}, network: sampler[interfaces]{read: readInterfaces}, disks: systemDisks()}
}

func snapshot[T any](collect func(*machine, context.Context, *sdk.Run) ([]T, error), d sdk.Declaration) sdk.Collector {
	d.Engine, d.Kind, d.Interval = sdk.Local, sdk.Snapshot, 10*time.Second
	return sdk.NewCollector(d, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[T]) error {
		found, err := collect(run.Server.Source.(*machine), ctx, run)
		for i := 0; i < len(found) && err == nil; i++ {
			err = rows.Add(found[i])
		}
		return err
	})
}
