package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/schemas"
)

// The health of a server. It is unknown until something has been collected, and again once that has stopped.
const (
	Critical = "critical"
	Warning  = "warning"
	Unknown  = "unknown"
	Healthy  = "ok"
)

var worstFirst = []string{Critical, Warning, Unknown, Healthy}

// vitalsAge is the age past which a reading no longer says how a server is now.
const vitalsAge = 15 * time.Minute

// Fleet is the health of every server, worst first.
type Fleet struct {
	Servers []Health `json:"servers"`
	// Problems belong to no server.
	Problems []string `json:"problems"`
}

// Health is how one server is now.
type Health struct {
	Server string   `json:"server"`
	Engine string   `json:"engine"`
	Tags   []string `json:"tags"`
	Health string   `json:"health"`
	// Concerns are the reasons for Health, worst first.
	Concerns    []Concern `json:"concerns"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Vitals are the columns of the engine's vital_ questions. One that is unknown is left out.
	Vitals map[string]any `json:"vitals"`
}

// Concern is a firing alert, or something wrong with collection.
type Concern struct {
	Severity string `json:"severity"`
	Title    string `json:"title"`
	Detail   string `json:"detail"`
}

// Fleet judges every server by its firing alerts and its streams. While the store is down, it has only the streams.
func (h *Host) Fleet(ctx context.Context, _ struct{}) (Fleet, error) {
	c, err := h.Catalog(ctx)
	if err != nil {
		return Fleet{}, err
	}
	status, err := h.Streams(ctx)
	if err != nil {
		return Fleet{}, err
	}
	return h.judge(ctx, c, status, ""), nil
}

// judge is about one server or, with none, all.
func (h *Host) judge(ctx context.Context, c *catalog.Catalog, status Status, only string) Fleet {
	servers := slices.DeleteFunc(slices.Clone(c.Config.Servers), func(s config.Server) bool { return only != "" && s.Name != only })
	now, engineOf := h.options.Runner.Now(), engines(c)
	streams, shortest := map[string][]StreamStatus{}, map[string]time.Duration{}
	for _, stream := range status.Streams {
		streams[stream.Server] = append(streams[stream.Server], stream)
	}
	for _, job := range c.Jobs {
		shortest[job.Server] = min(cmp.Or(shortest[job.Server], job.Interval), job.Interval)
	}
	fleet, byName := Fleet{Servers: make([]Health, len(servers)), Problems: status.Problems}, map[string]*Health{}
	for i, server := range servers {
		fleet.Servers[i] = Health{Server: server.Name, Engine: engineOf[server.Name], Tags: append([]string{}, server.Tags...), Concerns: []Concern{}, Vitals: map[string]any{}}
		byName[server.Name] = &fleet.Servers[i]
		byName[server.Name].judgeStreams(streams[server.Name], shortest[server.Name], now)
	}
	untroubled := Healthy
	if err := h.addStored(ctx, byName, now); err != nil {
		untroubled, fleet.Problems = Unknown, append(fleet.Problems, "alerts and readings are missing: "+err.Error())
	}
	for _, server := range byName {
		slices.SortStableFunc(server.Concerns, func(a, b Concern) int { return compareHealth(a.Severity, b.Severity) })
		if server.Health = untroubled; len(server.Concerns) > 0 {
			server.Health = server.Concerns[0].Severity
		}
	}
	slices.SortFunc(fleet.Servers, func(a, b Health) int {
		return cmp.Or(compareHealth(a.Health, b.Health), a.reach()-b.reach(), len(b.Concerns)-len(a.Concerns), cmp.Compare(a.Server, b.Server))
	})
	return fleet
}

const nothingCollected = "Nothing can be collected"

// reach is lowest for a server that is down, whose other troubles cannot be seen.
func (s *Health) reach() int {
	if slices.ContainsFunc(s.Concerns, func(c Concern) bool { return c.Title == nothingCollected }) {
		return 0
	}
	return 1
}

func compareHealth(a, b string) int { return slices.Index(worstFirst, a) - slices.Index(worstFirst, b) }

// judgeStreams takes the shortest interval of the server's collectors.
func (s *Health) judgeStreams(streams []StreamStatus, interval time.Duration, now time.Time) {
	var failing []StreamStatus
	var latest StreamStatus
	for _, stream := range streams {
		if stream.Failing {
			failing = append(failing, stream)
		}
		if stream.LastSuccess.After(s.LastSuccess) {
			s.LastSuccess = stream.LastSuccess
		}
		if stream.LastRun.After(latest.LastRun) && stream.Status != schemas.NotApplicable {
			latest = stream
		}
	}
	found := func(severity, title, detail string) {
		s.Concerns = append(s.Concerns, Concern{severity, title, detail})
	}
	switch {
	case latest.Failing && latest.LastRun.Sub(s.LastSuccess) > interval*9/10: // a whole round of runs has failed
		found(Critical, nothingCollected, latest.Message)
	case len(failing) == 1:
		found(Warning, failing[0].Collector+" is failing", failing[0].Message)
	case len(failing) > 1:
		found(Warning, fmt.Sprintf("%s and %d more are failing", failing[0].Collector, len(failing)-1), failing[0].Message)
	case s.LastSuccess.IsZero():
		found(Unknown, "Nothing has been collected yet", "")
	case now.Sub(s.LastSuccess) > 3*interval+time.Minute:
		found(Unknown, "Collection has stopped", "")
	}
}

// addStored adds the firing alerts and the vitals.
func (h *Host) addStored(ctx context.Context, servers map[string]*Health, now time.Time) error {
	engines := map[string]bool{}
	for _, server := range servers {
		engines[server.Engine] = true
	}
	each := func(engine, question string, add func(*Health, map[string]any)) error {
		// Another host's clock may be a little ahead.
		answer, err := h.Ask(ctx, questions.Request{Engine: engine, Question: question, From: now.Add(-vitalsAge), To: now.Add(time.Minute)})
		for _, record := range answer.Records() {
			if server := servers[fmt.Sprint(record["server"])]; server != nil {
				delete(record, "server")
				add(server, record)
			}
		}
		return err
	}
	if err := each(questions.AnyEngine, "firing_alerts", (*Health).addAlert); err != nil {
		return err
	}
	for _, q := range questions.All() {
		if !strings.HasPrefix(q.Name, "vital_") || !engines[q.Engine] {
			continue
		}
		if err := each(q.Engine, q.Name, func(server *Health, record map[string]any) {
			maps.DeleteFunc(record, func(_ string, value any) bool { return value == nil })
			maps.Copy(server.Vitals, record)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Health) addAlert(alert map[string]any) {
	concern := Concern{Severity: fmt.Sprint(alert["severity"]), Title: fmt.Sprint(alert["rule"]), Detail: fmt.Sprint(alert["detail"])}
	if alert["subject"] != "" {
		concern.Title += fmt.Sprint(" on ", alert["subject"])
	}
	if value, known := alert["value"].(float64); known {
		concern.Title += ": " + channel.FormatValue(&value, fmt.Sprint(alert["unit"]))
	}
	for _, state := range []string{"muted", "stale"} {
		if alert[state] == true {
			concern.Title += " (" + state + ")"
		}
	}
	// An alert that a server is unreachable says what its streams do.
	if !slices.ContainsFunc(s.Concerns, func(c Concern) bool {
		return c.Severity == concern.Severity && c.Detail == concern.Detail && alert["value"] == nil && c.Detail != ""
	}) {
		s.Concerns = append(s.Concerns, concern)
	}
}
