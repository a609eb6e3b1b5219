package sqlserver

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// The platforms that only_on, not_on and on can name.
const (
	OnAzureDB         = "azuredb"
	OnManagedInstance = "managed_instance"
	OnRDS             = "rds"
)

// Platform is the service that the server is, or "" for one that its owner runs.
func (d Detail) Platform() string {
	switch {
	case d.EngineEdition == AzureSQLDatabase:
		return OnAzureDB
	case d.EngineEdition == ManagedInstance:
		return OnManagedInstance
	case d.RDS:
		return OnRDS
	}
	return ""
}

var majors = map[string]int{"2012": 11, "2014": 12, "2016": SQL2016, "2017": SQL2017, "2019": SQL2019, "2022": SQL2022, "2025": SQL2025}

// majorOf reads a year or a version number. Anything else is 0.
func majorOf(version string) int {
	first, _, _ := strings.Cut(version, ".")
	if n, _ := strconv.Atoi(first); n < 100 {
		return n
	}
	return majors[first]
}

// Target is the server as requires and variants see it. Azure's services count as the newest version.
func (d Detail) Target() schemas.Target {
	t := schemas.Target{Platform: d.Platform()}
	if !d.AtLeast(SQL2025) {
		t.Version = "2008"
	}
	for year, major := range majors {
		if major < SQL2025 && d.AtLeast(major) && !d.AtLeast(major+1) {
			t.Version = year
		}
	}
	return t
}

// Meets gives an error of class not_applicable unless the server has the version and is on a platform that a collector requires.
func (d Detail) Meets(r schemas.Requires) error { return r.Unmet(d.Target()) }

// Require fails unless the server [Detail.Meets] r. From then on each query of the session
// also tests r's grants, and a denial names the statement that cures it.
func (s *Session) Require(ctx context.Context, r schemas.Requires) (Detail, error) {
	d, err := s.Detail(ctx)
	if err != nil {
		return d, err
	}
	s.grants = d.grantsOf(r)
	return d, d.Meets(r)
}

// Review gives statements as a session sends them after [Session.Require]: none if the server does not meet r.
func (d Detail) Review(r schemas.Requires, statements ...sdk.Statement) []sdk.Statement {
	if d.Meets(r) != nil {
		return nil
	}
	opening, test := Statement("", "").SQL, d.grantsOf(r).test()
	statements = slices.Clone(statements)
	for i, s := range statements {
		if query, ok := strings.CutPrefix(s.SQL, opening); ok {
			statements[i].SQL = opening + test + query
		}
	}
	return statements
}
