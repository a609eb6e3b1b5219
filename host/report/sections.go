package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Part is a section of the report.
type Part struct {
	Name, Title string
	// None is what no rows mean, where they were collected.
	None string
	// Shown are the columns that a terminal has room for.
	Shown []string
	ask   func(*Inquiry, context.Context, int) (Section, error)
}

// Parts start with the gaps, since they say how far to trust the rest.
var Parts = []Part{
	{"gaps", "Gaps in collection", "None.", []string{"from", "to", "length_seconds", "collector", "cause"}, (*Inquiry).Gaps},
	{"alerts", "Alerts", "None was firing.", []string{"since", "resolved_at", "severity", "rule", "subject", "value", "unit", "detail"}, asking("alerts_during")},
	{"waits", "Top waits", "None recorded.", []string{"wait", "wait_time_ms", "share_percent", "waits", "mean_wait_ms"}, asking("top_waits")},
	{"queries", "Top queries", "None recorded.", []string{"total_time_ms", "time_share_percent", "executions", "mean_time_ms", "cpu_ms", "database_name", "query_text"}, asking("top_queries")},
	{"blockers", "Head blockers", "No sample found blocking.", []string{"time", "session", "blocked_sessions", "longest_wait_ms", "state", "login", "application", "database_name", "query_text"}, asking("head_blockers")},
	{"deadlocks", "Deadlocks", "None recorded.", []string{"time", "database_name", "sessions", "objects", "victim_login", "victim_text"}, (*Inquiry).Deadlocks},
}

func asking(question string) func(*Inquiry, context.Context, int) (Section, error) {
	return func(i *Inquiry, ctx context.Context, limit int) (Section, error) {
		return i.Ask(ctx, questions.Request{Question: question, Limit: limit})
	}
}

// atOnce is how many of a report's questions are under way together. It leaves the host slots for other readers.
const atOnce = 3

// Sections gives up to limit rows of each of some parts.
func (i *Inquiry) Sections(ctx context.Context, parts []Part, limit func(Part) int) ([]Section, error) {
	sections := make([]Section, len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for n, part := range parts {
		group.Go(func() (err error) {
			sections[n], err = i.Section(ctx, part, limit(part))
			return err
		})
	}
	return sections, group.Wait()
}

// Section gives up to limit rows of a part.
func (i *Inquiry) Section(ctx context.Context, part Part, limit int) (Section, error) {
	section, err := part.ask(i, ctx, limit)
	section.Name = part.Name
	return section, err
}

// Deadlocks also says how many the server counted, where it has fewer graphs: PostgreSQL's need its log.
func (i *Inquiry) Deadlocks(ctx context.Context, limit int) (Section, error) {
	section, err := i.Ask(ctx, questions.Request{Question: "deadlocks", Limit: limit})
	if err != nil {
		return section, err
	}
	counts, err := i.Ask(ctx, questions.Request{Question: "deadlock_counts"})
	var counted float64
	for _, record := range counts.Records() {
		count, _ := record["deadlocks"].(float64)
		counted += count
	}
	if int(counted) > len(section.Rows) {
		section.Notes = append(section.Notes, fmt.Sprintf("The server counted %.0f in this range.", counted))
	}
	return section, err
}

// sampled are the questions whose rows are lost while collection stops. Events, such as deadlocks, are caught up on.
var sampled = []string{"top_waits", "top_queries", "head_blockers", "cpu"}

// sampledIntervals gives the seconds between runs of the collectors behind the sampled questions or, without any, of the most frequent.
func (i *Inquiry) sampledIntervals() (names []string, seconds map[string]float64) {
	seconds = map[string]float64{}
	var quickest string
	for _, c := range i.Collectors {
		if stream, _ := i.streamOf(c.Table); stream.Collector != c.Collector || stream.Status == schemas.NotApplicable {
			continue
		}
		if seconds[c.Collector] = c.IntervalSeconds; quickest == "" || c.IntervalSeconds < seconds[quickest] {
			quickest = c.Collector
		}
		if !c.Kind.Watermarked() && slices.ContainsFunc(questions.For(i.Engine), func(q questions.Question) bool {
			return slices.Contains(sampled, q.Name) && q.Reads[0] == c.Table
		}) {
			names = append(names, c.Collector)
		}
	}
	if names == nil && quickest != "" {
		names = []string{quickest}
	}
	return names, seconds
}

// Gaps lists the stretches in which a collector missed a run, oldest first.
func (i *Inquiry) Gaps(ctx context.Context, limit int) (Section, error) {
	names, seconds := i.sampledIntervals()
	gaps := Section{Name: "gaps"}
	if names == nil {
		gaps.Notes = []string{"Not collected: no collector applies to this server."}
	}
	byPause := map[int64][]string{}
	for _, name := range names {
		pause := storage.LongestPause(time.Duration(seconds[name] * float64(time.Second)))
		byPause[pause] = append(byPause[pause], name)
	}
	for _, pause := range slices.Sorted(maps.Keys(byPause)) {
		found, err := i.Ask(ctx, questions.Request{Question: "gaps", Name: strings.Join(byPause[pause], ","), ID: fmt.Sprint(pause), Limit: limit})
		if err != nil {
			return gaps, err
		}
		found.Rows, found.Truncated = append(gaps.Rows, found.Rows...), gaps.Truncated || found.Truncated
		gaps = found
	}
	slices.SortStableFunc(gaps.Rows, func(a, b []any) int { return instantOf(a[0]).Compare(instantOf(b[0])) })
	if len(gaps.Rows) > limit {
		gaps.Rows, gaps.Truncated = gaps.Rows[:limit], true
	}
	if len(gaps.Rows) > 0 {
		gaps.Notes = []string{"What happened in a gap is unknown, not zero. A counter's first reading after it covers the whole gap."}
	}
	return gaps, nil
}
