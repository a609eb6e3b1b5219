//go:build linux

package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

type reading struct {
	N    int64
	Note string
}

type placed struct {
	DatabaseName string
	N            int64
}

var probes atomic.Int64

// specimen takes a habit and the names of the collectors that have it. It runs in the host's folder.
func specimen(mode string) (p sdk.Plugin) {
	words := strings.Fields(mode)
	for i, name := range words[1:] {
		d := sdk.Declaration{Name: name, Engine: sdk.Local, Kind: sdk.Snapshot, Interval: 500 * time.Millisecond}
		if words[0] == "fan" {
			p.Collectors = append(p.Collectors, fan(d, i == 0))
		} else {
			p.Collectors = append(p.Collectors, sdk.NewCollector(d, habits[words[0]]))
		}
	}
	return p
}

var habits = map[string]func(context.Context, *sdk.Run, *sdk.Rows[reading]) error{
	"pid": func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[reading]) error {
		return rows.Add(reading{N: int64(os.Getpid())})
	},
	"hang": func(context.Context, *sdk.Run, *sdk.Rows[reading]) error { fmt.Println("it hangs"); select {} },
	"rows": func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[reading]) (err error) {
		for note := strings.Repeat("x", 100_000); err == nil; {
			err = rows.Add(reading{Note: note})
		}
		return err
	},
	"bulky": func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[reading]) (err error) {
		for n := range int64(3) {
			err = errors.Join(err, rows.Add(reading{n, strings.Repeat("x", 600_000)}))
			time.Sleep(300 * time.Millisecond)
		}
		return err
	},
	"logs": func(context.Context, *sdk.Run, *sdk.Rows[reading]) error {
		fmt.Fprint(os.Stderr, strings.Repeat("chatter\n", 500_000))
		for range 20 {
			fmt.Fprint(os.Stderr, strings.Repeat("x", 1<<20))
		}
		fmt.Fprintln(os.Stderr)
		return nil
	},
	"warnings": func(_ context.Context, run *sdk.Run, _ *sdk.Rows[reading]) error {
		for range 20 {
			run.Warnf("%s", strings.Repeat("w", 500_000))
		}
		return nil
	},
	"errors": func(context.Context, *sdk.Run, *sdk.Rows[reading]) error {
		return sdk.Errorf(sdk.Unreachable, "%s", strings.Repeat("e", 10<<20))
	},
	"state": func(_ context.Context, run *sdk.Run, _ *sdk.Rows[reading]) error {
		run.State = make([]byte, 2<<20)
		return nil
	},
}

// fan runs on the databases in the file "databases". Its rows count the probes that the plugin has had.
func fan(d sdk.Declaration, counts bool) sdk.Collector {
	d.PerDatabase = "database_name"
	c := sdk.NewCollector(d, func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[placed]) error {
		return rows.Add(placed{N: probes.Load()})
	})
	c.Probe = func(context.Context, *sdk.Probe) (sdk.Plan, error) {
		if counts {
			probes.Add(1)
		}
		listed, err := os.ReadFile("databases")
		return sdk.Plan{FansOut: true, Databases: strings.Fields(string(listed))}, err
	}
	return c
}
