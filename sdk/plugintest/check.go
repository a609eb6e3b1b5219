package plugintest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
)

// pause parts the rounds. It is over a second, so a stamp taken from the clock moves even if it is floored.
const pause = 1050 * time.Millisecond

// kit is one check of one plugin.
type kit struct {
	Config
	results
	secrets *secrets
	plugin  *client.Plugin // nil while no process runs
}

// Check starts config.Command and applies every rule. It only reads from the servers, and stores nothing.
func Check(ctx context.Context, config Config) Report {
	k := &kit{Config: config, results: results{}, secrets: newSecrets(config.Command.Log)}
	k.Command.Log = k.secrets.logger()
	streams, reason := k.load(ctx)
	k.exercise(ctx, streams)
	k.stop()
	k.secrets.judge(k.results)

	report := k.report("", reason, Handshake, Declaration, Secrets)
	for _, s := range streams {
		report = append(report, s.report(s.Name, s.halted, collectorRules...)...)
	}
	return k.secrets.maskReport(report)
}

// load checks what the host checks before any run. Without streams it gives the reason.
func (k *kit) load(ctx context.Context) (streams []*stream, reason string) {
	if err := k.start(ctx); err != nil {
		k.fail(Handshake, fmt.Sprintf("%s does not start as a plugin: %v", k.Command.Path, err),
			"give the path of a built plugin; in Go, its main calls sdk.Serve")
		return nil, "the handshake failed"
	}
	k.pass(Handshake)

	chosen := slices.DeleteFunc(slices.Clone(k.plugin.Collectors), func(d *schemas.Declaration) bool {
		return len(k.Collectors) > 0 && !slices.Contains(k.Collectors, d.Name) || len(k.Command.Files) > 0 && !k.fromFile(d)
	})
	if faults := k.faults(chosen); len(faults) > 0 {
		k.fail(Declaration, "the host would refuse to load it\n"+faults.Err().Error(), "correct each line above")
		return nil, "the declaration is refused"
	}
	k.pass(Declaration)
	for _, d := range chosen {
		streams = append(streams, newStream(k, d))
	}
	return streams, ""
}

func (k *kit) fromFile(d *schemas.Declaration) bool {
	for _, file := range k.Command.Files {
		if file.Path == d.Origin.File {
			return true
		}
	}
	return false
}

func (k *kit) faults(chosen []*schemas.Declaration) schemas.Faults {
	faults := slices.Concat(k.plugin.Faults, schemas.Check(slices.Concat(k.Beside, k.plugin.Collectors)))
	var names []string
	for _, d := range k.plugin.Collectors {
		names = append(names, d.Name)
	}
	for _, name := range slices.Concat(k.Collectors, slices.Sorted(maps.Keys(k.Feeds))) {
		if !slices.Contains(names, name) {
			faults = append(faults, schemas.Fault{Message: fmt.Sprintf("the plugin has no collector %q; %s", name, schemas.Suggest(name, names))})
		}
	}
	engines := k.engines()
	for _, d := range chosen {
		if d.Engine != "" && d.Origin.File == "" && !slices.Contains(engines, d.Engine) {
			faults = append(faults, d.Fault(fmt.Sprintf("no plugin has the engine %q; list it in this one's Engines, or correct it: %s", d.Engine, schemas.Suggest(d.Engine, engines)), "engine"))
		}
	}
	if len(faults)+len(chosen) == 0 {
		faults = append(faults, schemas.Fault{Message: "the plugin declares no collector; list them in sdk.Plugin's Collectors"})
	}
	return faults
}

// engines is the built-in ones, the plugin's own, and those of other plugins that a server is given for.
func (k *kit) engines() []string {
	engines := []string{sdk.Local, schemas.PostgreSQL, schemas.SQLServer}
	for _, engine := range k.plugin.Description.Engines {
		engines = append(engines, engine.Name)
	}
	for _, server := range k.Servers {
		engines = append(engines, cmp.Or(server.Engine, server.scheme(), sdk.Local))
	}
	return slices.Compact(slices.Sorted(slices.Values(engines)))
}

// exercise takes the streams through each round together, so that they share the pauses.
func (k *kit) exercise(ctx context.Context, streams []*stream) {
	for _, round := range []func(*stream, context.Context) error{(*stream).firstRound, (*stream).secondRound, (*stream).lastRound} {
		for _, s := range streams {
			if s.halted == "" {
				s.halt(ctx, round(s, ctx))
			}
		}
	}
}

func (k *kit) start(ctx context.Context) (err error) {
	if k.plugin == nil {
		k.plugin, err = client.Start(ctx, k.Command)
	}
	return err
}

func (k *kit) stop() {
	if k.plugin != nil {
		k.plugin.Close()
		k.plugin = nil
	}
}

// kill ends the process as a crash would. The next run starts another.
func (k *kit) kill() {
	if k.plugin != nil {
		k.plugin.Kill()
		k.stop()
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
