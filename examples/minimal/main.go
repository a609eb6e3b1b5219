// The minimal example records each package that dpkg installs, upgrades or removes.
package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// Change is one row. Its fields are the table's columns.
type Change struct {
	ChangedAt                               time.Time `tidemark:",timestamp"` // dpkg logs the wall clock
	Action, Package, OldVersion, NewVersion string
}

// collect sends the whole log every time. The host keeps what is new.
func collect(_ context.Context, run *sdk.Run, rows *sdk.Rows[Change]) error {
	options := struct{ File string }{"/var/log/dpkg.log"}
	if err := run.Options.Decode(&options); err != nil {
		return err
	}
	current, err := os.ReadFile(options.File)
	if err != nil {
		return sdk.Errorf(sdk.Data, "%w; name dpkg's log in the collector's `file` option", err)
	}
	rotated, _ := os.ReadFile(options.File + ".1") // absent until the first rotation
	for line := range strings.Lines(string(rotated) + string(current)) {
		f := strings.Fields(line) // date, time, action, package, old version, new version
		if len(f) != 6 || !slices.Contains([]string{"install", "upgrade", "remove"}, f[2]) || !strings.HasSuffix(line, "\n") {
			continue
		}
		at, err := time.Parse(time.DateTime, f[0]+" "+f[1])
		if err != nil {
			run.Warnf("skipped a line: %v", err)
		} else if err := rows.Add(Change{at, f[2], f[3], f[4], f[5]}); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	sdk.Serve(sdk.Plugin{Version: "1.0.0", Collectors: []sdk.Collector{sdk.NewCollector(sdk.Declaration{
		Name: "package_changes", Engine: sdk.Local, Kind: sdk.Events,
		Key: []string{"action", "package", "new_version"}, Watermark: sdk.Watermark{Column: "changed_at"},
	}, collect)}})
}
