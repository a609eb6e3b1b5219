package alert

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// plan pairs a catalog's rules with its servers.
type plan struct {
	config  *config.Config
	servers []*server
	rules   []*binding
}

type server struct {
	*config.Server
	id   int64
	jobs map[string]*runner.Job // by collector
	// enabled holds the names of the rules that are on for it, whether or not their collectors run.
	enabled map[string]bool
}

// binding is a rule and the servers that it applies to.
type binding struct {
	*rule.Rule
	// declaration is nil for a rule about collection itself.
	declaration *schemas.Declaration
	tables      []string
	targets     map[*server]*target
	// failure is why its query last failed.
	failure string
}

// target is a rule on one server.
type target struct {
	*server
	rule.Settings
	// judged is the run that was last judged.
	judged time.Time
	// open says that it had alerts in the store when last seen.
	open bool
}

func newPlan(ctx context.Context, store storage.Store, c *catalog.Catalog) (*plan, error) {
	ids, err := store.Servers(ctx)
	if err != nil {
		return nil, err
	}
	p, byName := &plan{config: c.Config}, map[string]*server{}
	for i := range c.Config.Servers {
		s := &server{Server: &c.Config.Servers[i], jobs: map[string]*runner.Job{}, enabled: map[string]bool{}}
		s.id, byName[s.Name], p.servers = ids[s.Name], s, append(p.servers, s)
	}
	for _, job := range c.Jobs {
		byName[job.Server].jobs[job.Name] = job
	}
	for _, r := range c.Config.Alerts.AllRules() {
		b := bind(c, r)
		for _, s := range p.servers {
			settings := c.Config.Alerts.SettingsOf(r, s.Server)
			if s.enabled[r.Name] = *settings.Enabled; *settings.Enabled && s.runs(r.Collectors()) {
				b.targets[s] = &target{server: s, Settings: settings}
			}
		}
		if len(b.targets) > 0 {
			p.rules = append(p.rules, b)
		}
	}
	return p, nil
}

func bind(c *catalog.Catalog, r *rule.Rule) *binding {
	b := &binding{Rule: r, targets: map[*server]*target{}}
	for _, d := range c.Collectors {
		if d.Name == r.Collector {
			b.declaration = d
		}
		if slices.Contains(r.Collectors(), d.Name) {
			b.tables = append(b.tables, d.TableName())
		}
	}
	return b
}

func (s *server) runs(collectors []string) bool {
	return len(s.jobs) > 0 && !slices.ContainsFunc(collectors, func(name string) bool { return s.jobs[name] == nil })
}

// overdue is the age from which a run or a sample is missing, not just late.
func overdue(interval time.Duration) time.Duration { return 3*interval + 10*time.Second }

// round is how long before a server's newest run a database's last one may be, if the database is still there.
func round(interval time.Duration) time.Duration { return interval*3/2 + time.Second }
