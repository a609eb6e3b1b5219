package sqlserver

import (
	"context"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

// mostTried is how many databases `check` tries one collector in. Each try is a login,
// and a dozen collectors in each of 200 databases would outlast it.
const mostTried = 4

// sampled makes a collector's thorough probe try only some databases: the nth few, so that collectors cover different ones.
func sampled(c sdk.Collector, n int) sdk.Collector {
	probe := c.Probe
	c.Probe = func(ctx context.Context, p *sdk.Probe) (sdk.Plan, error) {
		narrowed := *p
		narrowed.Thorough = false
		plan, err := probe(ctx, &narrowed)
		if err != nil || !p.Thorough {
			return plan, err
		} else if len(plan.Databases) <= mostTried {
			return probe(ctx, p)
		}
		detail, first := mssql.DetailOf(p), n*mostTried%len(plan.Databases)
		detail.Databases, detail.Closed = slices.Concat(plan.Databases[first:], plan.Databases)[:mostTried], nil
		narrowed.Thorough, narrowed.Info.Detail = true, detail
		if _, err := probe(ctx, &narrowed); schemas.IsFailure(err) {
			return plan, err
		}
		return plan, nil
	}
	return c
}
