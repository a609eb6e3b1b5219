package sqlserver

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

//go:embed probe.sql
var probeSQL string

const probeTimeout = 12 * time.Second

// The engine editions whose version number says nothing of their features.
const (
	AzureSQLDatabase = 5
	ManagedInstance  = 8
)

// Detail is what a probe found out about a server.
type Detail struct {
	Version       string // as in 16.0.4135.4
	Edition       string
	EngineEdition int64
	Linux, RDS    bool
	Login         string
	// Databases lists the user databases that are online, and Closed the others.
	Databases, Closed []string
}

// AllDatabases lists the user databases to fan out over. A closed one's run says what state it is in.
func (d Detail) AllDatabases() []string { return slices.Concat(d.Databases, d.Closed) }

// Major versions of SQL Server.
const (
	SQL2016 = 13
	SQL2017 = 14
	SQL2019 = 15
	SQL2022 = 16
	SQL2025 = 17
)

// AtLeast reports whether the server has the features of a major version. Azure's services have them all.
func (d Detail) AtLeast(major int) bool {
	return majorOf(d.Version) >= major || d.EngineEdition == AzureSQLDatabase || d.EngineEdition == ManagedInstance
}

// HasBuild is [Detail.AtLeast] for what a service pack or update of that version brought.
func (d Detail) HasBuild(major, build int) bool {
	var first, second, third int
	n, _ := fmt.Sscanf(d.Version, "%d.%d.%d", &first, &second, &third)
	return d.AtLeast(major+1) || d.AtLeast(major) && (n < 3 || third >= build)
}

// DetailFor describes a server by the version given to [sdk.Collector.Statements]: a year,
// a version number or a platform. Any other, and a platform, has the newest release.
func DetailFor(version string) Detail {
	editions := map[string]int64{OnAzureDB: AzureSQLDatabase, OnManagedInstance: ManagedInstance, "azuremi": ManagedInstance}
	return Detail{Version: strconv.Itoa(cmp.Or(majorOf(version), SQL2025)), EngineEdition: editions[version], RDS: version == OnRDS}
}

// DetailOf gives a collector's probe the server's [Detail].
func DetailOf(probe *sdk.Probe) Detail {
	detail, _ := probe.Info.Detail.(Detail)
	return detail
}

// Detail is what the last probe found. It asks the server only if there has been none.
func (s *Session) Detail(ctx context.Context) (Detail, error) {
	if d := s.source.detail.Load(); d != nil {
		return *d, nil
	}
	return s.probe(ctx)
}

func (s *Session) probe(ctx context.Context) (d Detail, err error) {
	err = s.Query(ctx, probeSQL, func(rows *Rows) error {
		if d, err = One[Detail](rows); err != nil {
			return err
		}
		type database struct {
			Name   string
			Closed bool
		}
		return Each(rows, func(db database) error {
			if db.Closed {
				d.Closed = append(d.Closed, db.Name)
			} else {
				d.Databases = append(d.Databases, db.Name)
			}
			return nil
		})
	})
	if err == nil {
		s.source.detail.Store(&d)
	}
	return d, err
}

func (s *source) Probe(ctx context.Context) (info sdk.Info, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err = s.with(ctx, "", probeTimeout, func(session *Session) error {
		d, err := session.probe(ctx)
		info = sdk.Info{Version: d.Version, Edition: d.Edition, Now: session.Now, NowLocal: session.Now, Detail: d}
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = sdk.Errorf(sdk.Unreachable, "%s does not answer; check that the server is up and not overloaded", s.config.address())
	}
	return info, err
}

// Inspect is [Read] for a collector's probe, in a database or, for "", the URL's own.
func Inspect(ctx context.Context, probe *sdk.Probe, database string, use func(*Session) error) error {
	s, err := sourceOf(probe.Server)
	if err != nil {
		return err
	}
	return s.with(ctx, database, probeTimeout, use)
}
