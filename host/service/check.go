package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Declared is a declaration and where it came from, in a form that JSON carries whole.
type Declared struct {
	Declaration *schemas.Declaration
	Origin      schemas.Origin
}

// Verify lists the changes that the stored tables cannot take. It writes nothing.
func (h *Host) Verify(ctx context.Context, declared []Declared) (schemas.Faults, error) {
	store, err := h.open(ctx, false)
	if errors.Is(err, storage.ErrEmpty) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	collectors := make([]*schemas.Declaration, len(declared))
	for i, d := range declared {
		collectors[i] = new(*d.Declaration)
		collectors[i].Origin = d.Origin
	}
	err = store.Verify(ctx, collectors)
	if faults, refused := errors.AsType[schemas.Faults](err); refused {
		return faults, nil
	}
	return nil, err
}

// Finding is what `check` learnt of a server, or of one collector on it.
type Finding struct {
	Server    string        `json:"server"`
	Collector string        `json:"collector"`
	Status    schemas.Class `json:"status"`
	Failed    bool          `json:"failed"`
	Message   string        `json:"message"`
}

// TryServers probes the named servers at once. Each gets a finding, and so does each collector that cannot run on it.
func TryServers(ctx context.Context, c *catalog.Catalog, names []string) []Finding {
	findings := make([][]Finding, len(names))
	var group sync.WaitGroup
	var mu sync.Mutex
	progress := Progress{Total: int64(len(names))}
	for i, name := range names {
		group.Go(func() {
			findings[i] = tryServer(ctx, name, c.Sources[name])
			mu.Lock()
			defer mu.Unlock()
			progress.Done++
			ReportProgress(ctx, progress)
		})
	}
	group.Wait()
	return slices.Concat(findings...)
}

func tryServer(ctx context.Context, server string, sources []*supervisor.Source) []Finding {
	var findings []Finding
	problem := func(collector string, err error) {
		f := Finding{Server: server, Collector: collector, Status: schemas.ClassOf(err), Failed: schemas.IsFailure(err), Message: err.Error()}
		if !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	version, ready, reached := "", 0, len(sources) == 0
	for _, source := range sources {
		survey, err := source.Probe(ctx, true)
		if err != nil {
			problem("", err)
			continue
		}
		if reached = true; version == "" && survey.Version != "" {
			version = strings.TrimSpace(survey.Version+" "+survey.Edition) + "; "
		}
		for _, collector := range source.Collectors() {
			if err := survey.Plans[collector].GetError().Err(); err != nil {
				problem(collector, err)
			} else {
				ready++
			}
		}
	}
	if !reached {
		return findings
	}
	return slices.Insert(findings, 0, Finding{Server: server, Status: schemas.OK, Message: fmt.Sprintf("%scollectors ready: %d", version, ready)})
}
