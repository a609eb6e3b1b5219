package sqlserver_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/plugins/sqlserver"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
)

// The test binary is also the plugin.
func TestMain(m *testing.M) {
	if sdk.Hosted() {
		sdk.Serve(sdk.Plugin{Engines: []sdk.Engine{sqlserver.Engine}, Collectors: sqlserver.Collectors()})
	}
	os.Exit(m.Run())
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func startPlugin(t *testing.T) *client.Plugin {
	t.Helper()
	plugin, err := client.Start(t.Context(), client.Command{Name: "test", Path: self(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plugin.Close)
	if faults := slices.Concat(plugin.Faults, schemas.Check(plugin.Collectors)); len(faults) > 0 {
		t.Fatal(faults)
	}
	return plugin
}

// probe configures a server under the test's name, and asks about every collector as `check` does.
func probe(t *testing.T, plugin *client.Plugin, url string) map[string]*protocol.Plan {
	t.Helper()
	if err := plugin.Configure(t.Context(), &protocol.ConfigureRequest{Handle: t.Name(), Engine: schemas.SQLServer, Url: url}); err != nil {
		t.Fatal(err)
	}
	request := &protocol.ProbeRequest{Handle: t.Name(), Thorough: true}
	for _, d := range plugin.Collectors {
		request.Collectors = append(request.Collectors, d.Name)
	}
	response, err := plugin.Probe(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return response.Plans
}

// run makes a collector's first run in the first database of its plan.
func run(t *testing.T, plugin *client.Plugin, d *schemas.Declaration, plan *protocol.Plan) (batches []*rows.Batch, err error) {
	if err := plan.GetError().Err(); err != nil {
		return nil, err
	}
	request := &protocol.CollectRequest{Handle: t.Name(), Collector: d.Name, TimeoutMs: 120_000, DeadlineMs: 600_000}
	if len(plan.Databases) > 0 {
		request.Database = plan.Databases[0]
	} else if plan.FansOut {
		return nil, sdk.Errorf(sdk.NotApplicable, "the server has no user database")
	}
	_, err = plugin.Collect(t.Context(), request, func(arrow []byte) error {
		decoded, err := rows.Decode(d, request.Database, slices.Clone(arrow))
		batches = append(batches, decoded...)
		return err
	})
	return batches, err
}

var versions = map[string]func(*sim.State){
	"2016":             func(s *sim.State) { s.Version = "13.0.4001.0" },
	"2017":             func(s *sim.State) { s.Version = "14.0.3456.2" },
	"2019":             func(s *sim.State) { s.Version = "15.0.4430.1" },
	"2022":             func(*sim.State) {},
	"2025":             func(s *sim.State) { s.Version = "17.0.1000.7" },
	"azuredb":          func(s *sim.State) { s.Azure = true },
	"managed_instance": func(s *sim.State) { s.Managed = true },
	"rds":              func(s *sim.State) { s.RDS = true },
}

func TestEveryCollectorTakesHardValuesOnEveryVersion(t *testing.T) {
	var catalog sim.Catalog
	if shared := os.Getenv("TIDEMARK_SHARED"); shared != "" {
		var err error
		if catalog, err = sim.ReadCatalog(filepath.Join(shared, "mssql", "catalog.tsv")); err != nil {
			t.Fatal(err)
		}
	}
	plugin, gaveRows := startPlugin(t), map[string]bool{}
	for version, become := range versions {
		t.Run(version, func(t *testing.T) {
			server := sim.Start(t)
			server.Update(func(s *sim.State) {
				s.Hard, s.Catalog = true, catalog
				become(s)
			})
			plans := probe(t, plugin, server.URL())
			for _, d := range plugin.Collectors {
				batches, err := run(t, plugin, d, plans[d.Name])
				if schemas.IsFailure(err) {
					t.Errorf("%s: %v", d.Name, err)
				}
				gaveRows[d.Name] = gaveRows[d.Name] || len(batches) > 0
				if err == nil && d.Origin.File != "" {
					checkCopied(t, d, batches[0])
				}
			}
		})
	}
	for name, gave := range gaveRows {
		if !gave {
			t.Errorf("%s gave no row on any version", name)
		}
	}
}

// checkCopied holds a collector file's last rows to the hard values that the server sent.
func checkCopied(t *testing.T, d *schemas.Declaration, b *rows.Batch) {
	t.Helper()
	highest, nulls := b.Len()-sim.HardRows, b.Len()-1
	for _, v := range b.Vectors {
		got := v.Format(highest)
		switch {
		case v.Name == d.PerDatabase:
		case !v.IsNull(nulls):
			t.Errorf("%s.%s: NULL became %s", d.Name, v.Name, v.Format(nulls))
		case v.Type == schemas.Int64 && !slices.Contains([]int64{1, math.MaxUint8, math.MaxInt16, math.MaxInt32, math.MaxInt64}, v.Word(highest)),
			v.Type == schemas.Timestamp && !strings.Contains(got, ".003"):
			t.Errorf("%s.%s: the highest value became %s", d.Name, v.Name, got)
		}
	}
}

func TestCheckAndRunsNameAGrantWhoseLackWouldOnlyHideRows(t *testing.T) {
	plugin, server := startPlugin(t), sim.Start(t)
	server.Update(func(s *sim.State) { s.Lacks = []string{"VIEW ANY DEFINITION"} })
	plans := probe(t, plugin, server.URL())
	for name, needs := range map[string]bool{"ag_database_replica_states": true, "file_io_stats": true, "wait_stats": false} {
		_, ran := run(t, plugin, declaration(plugin, name), &protocol.Plan{})
		for _, err := range []error{plans[name].Error.Err(), ran} {
			if needs != (err != nil) || needs && !strings.Contains(err.Error(), "GRANT VIEW ANY DEFINITION TO [monitor]") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestAServerWideCollectorFansOutOnAzureAlone(t *testing.T) {
	plugin, server := startPlugin(t), sim.Start(t)
	for _, azure := range []bool{false, true} {
		server.Update(func(s *sim.State) { s.Azure = azure })
		plans := probe(t, plugin, server.URL())
		for _, name := range []string{"query_stats", "pvs_stats"} {
			if plans[name].FansOut != azure || !plans["database_size_stats"].FansOut {
				t.Errorf("on Azure %t, %s has the plan %v", azure, name, plans[name])
			}
		}
	}
}

func TestCheckDoesNotLogInToEachOf200DatabasesForEachCollector(t *testing.T) {
	plugin, server := startPlugin(t), sim.Start(t)
	server.Update(func(s *sim.State) {
		for n := range 199 {
			s.Databases[fmt.Sprint("tenant", n)] = &sim.QueryStore{}
		}
		s.Lacks = []string{"VIEW ANY DEFINITION"}
	})
	plans := probe(t, plugin, server.URL())
	if batches := len(server.Requests("clock")); batches > 200 || len(plans["query_store"].Databases) != 200 || plans["identity_capacity"].Error == nil {
		t.Errorf("%d batches gave %v and %v", batches, plans["query_store"], plans["identity_capacity"])
	}
}

func declaration(plugin *client.Plugin, name string) *schemas.Declaration {
	return plugin.Collectors[slices.IndexFunc(plugin.Collectors, func(d *schemas.Declaration) bool { return d.Name == name })]
}
