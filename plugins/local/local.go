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
		snapshot("local_cpu", "CPU use and load of this machine.", (*machine).collectCPU),
		snapshot("local_memory", "Memory and swap of this machine.", (*machine).collectMemory),
		snapshot("local_disks", "Space and inodes of each file system.", (*machine).collectDisks, "mount_point"),
		snapshot("local_network", "Traffic of each network interface.", (*machine).collectNetwork, "interface"),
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

func snapshot[T any](name, description string, collect func(*machine, context.Context, *sdk.Run) ([]T, error), key ...string) sdk.Collector {
	d := sdk.Declaration{Name: name, Description: description, Engine: sdk.Local, Kind: sdk.Snapshot, Interval: 10 * time.Second, Key: key}
	return sdk.NewCollector(d, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[T]) error {
		found, err := collect(run.Server.Source.(*machine), ctx, run)
		for i := 0; i < len(found) && err == nil; i++ {
			err = rows.Add(found[i])
		}
		return err
	})
}
