package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// sharedFinding is what holds for each of some collectors on each of some servers, or with no collectors for the servers.
type sharedFinding struct {
	verdict
	servers, collectors []string
}

type verdict struct {
	status  schemas.Class
	failed  bool
	message string
}

// share merges findings that say the same, first over a server's collectors and then over servers. It keeps their order.
func share(findings []service.Finding) []sharedFinding {
	var single []sharedFinding
	for _, f := range findings {
		s := sharedFinding{verdict: verdict{f.Status, f.Failed, f.Message}, servers: []string{f.Server}}
		if f.Collector != "" {
			s.collectors = []string{f.Collector}
		}
		single = append(single, s)
	}
	byServer := merge(single, func(s sharedFinding) string { return fmt.Sprint(s.servers, s.collectors == nil) },
		func(into *sharedFinding, s sharedFinding) { into.collectors = append(into.collectors, s.collectors...) })
	return merge(byServer, func(s sharedFinding) string { return fmt.Sprint(s.collectors) },
		func(into *sharedFinding, s sharedFinding) { into.servers = append(into.servers, s.servers...) })
}

func merge(findings []sharedFinding, scope func(sharedFinding) string, add func(*sharedFinding, sharedFinding)) (merged []sharedFinding) {
	type key struct {
		verdict
		scope string
	}
	places := map[key]int{}
	for _, f := range findings {
		k := key{f.verdict, scope(f)}
		if i, seen := places[k]; seen {
			add(&merged[i], f)
		} else {
			places[k], merged = len(merged), append(merged, f)
		}
	}
	return merged
}

// printFindings shows each server's state, and why collectors that have not failed will not run. Failures go to stderr.
func (a *app) printFindings(findings []service.Finding) error {
	var table [][]string
	var idle []sharedFinding
	for _, f := range share(findings) {
		switch {
		case f.collectors != nil && !f.failed:
			idle = append(idle, f)
		case f.collectors != nil:
			table = append(table, []string{few(f.servers), string(f.status), plural(len(f.collectors), "collector") + " would fail"})
		case f.failed:
			table = append(table, []string{few(f.servers), string(f.status), ""})
		default:
			table = append(table, []string{few(f.servers), string(f.status), f.message})
		}
	}
	if len(table) == 0 {
		return nil
	}
	err := a.printTable([]string{"server", "status", "note"}, table, "note")
	a.printIdle(abridge(idle))
	fmt.Fprintln(a.stdout)
	return err
}

// abridge keeps one example where the same collectors have many reasons, as when each names its server's database.
func abridge(idle []sharedFinding) (kept []sharedFinding) {
	reasons, places := map[string]int{}, map[string]int{}
	for _, f := range idle {
		reasons[fmt.Sprint(f.collectors)]++
	}
	for _, f := range idle {
		key := fmt.Sprint(f.collectors)
		if i, seen := places[key]; seen {
			kept[i].servers = append(kept[i].servers, f.servers...)
			continue
		}
		if reasons[key] > handful {
			places[key], f.message = len(kept), fmt.Sprintf("on %s, %s (for the others, use --server NAME)", f.servers[0], f.message)
		}
		kept = append(kept, f)
	}
	return kept
}

func (a *app) printIdle(idle []sharedFinding) {
	if len(idle) > 0 {
		fmt.Fprintln(a.stdout, "\nThese collectors do not apply, or wait for something optional. None is a failure.")
	}
	for len(idle) > 0 {
		servers := idle[0].servers
		fmt.Fprintf(a.stdout, "On %s:\n", output.Safe(few(servers)))
		var rest []sharedFinding
		for _, f := range idle {
			if slices.Equal(f.servers, servers) {
				fmt.Fprintf(a.stdout, "  %s: %s\n", strings.Join(f.collectors, ", "), output.Safe(f.message))
			} else {
				rest = append(rest, f)
			}
		}
		idle = rest
	}
}

// handful is as many as are listed before they are counted.
const handful = 3

// few names a few servers, or counts many.
func few(servers []string) string {
	if len(servers) <= handful {
		return strings.Join(servers, ", ")
	}
	return fmt.Sprintf("%d servers (%s … %s)", len(servers), servers[0], servers[len(servers)-1])
}

// failuresIn names every server and collector that failed, with each cause once.
func failuresIn(findings []service.Finding) error {
	var failures []error
	for _, f := range share(findings) {
		if !f.failed {
			continue
		}
		names := quoted("server", f.servers)
		if f.collectors != nil {
			names += ", " + quoted("collector", f.collectors)
		}
		failures = append(failures, fmt.Errorf("%s: %s", names, f.message))
	}
	return errors.Join(failures...)
}

func quoted(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	quotes := make([]string, len(names))
	for i, name := range names {
		quotes[i] = strconv.Quote(name)
	}
	return noun + " " + strings.Join(quotes, ", ")
}
