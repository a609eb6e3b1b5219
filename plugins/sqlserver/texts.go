package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/showplan"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed texts.sql
var textsSQL string

// What one run fetches at most. The rest waits for a later run.
const (
	mostTexts      = 2000
	mostPlans      = 50
	mostCharacters = 32_000  // of a statement
	mostPlanBytes  = 2 << 20 // as the server holds it, in UTF-16
)

// ownTag is in each statement that Tidemark sends.
const ownTag = "/* tidemark:"

// binary is a handle or a hash as T-SQL spells it, or "" for NULL and for zero, which stands for none.
type binary string

func (b *binary) Scan(value any) error {
	raw, _ := value.([]byte)
	if *b = ""; slices.ContainsFunc(raw, func(c byte) bool { return c != 0 }) {
		*b = binary(fmt.Sprintf("0x%X", raw))
	}
	return nil
}

func (b binary) orNull() sql.Null[string] { return sql.Null[string]{V: string(b), Valid: b != ""} }

// cached locates a statement's text and plan in the server's cache. An empty handle asks for nothing.
type cached struct {
	sqlHandle, planHandle binary
	start, end            int64
}

// texts is what the cache had, with credentials masked.
type texts struct {
	text, plan sql.Null[string]
	own        bool // the statement is Tidemark's
}

// fetchTexts calls use exactly once for each of wanted, as its texts arrive, so that they are never all in memory.
// Answered is false where it asked for nothing, or the server failed first.
func fetchTexts(ctx context.Context, s server, run *sdk.Run, wanted []cached, use func(i int, t texts, answered bool) error) error {
	var list strings.Builder
	for i, c := range wanted {
		if c.sqlHandle+c.planHandle == "" {
			continue
		}
		fmt.Fprintf(&list, `<w n="%d" s="%d" e="%d"`, i, max(c.start, 0), c.end)
		if c.sqlHandle != "" {
			fmt.Fprintf(&list, ` t="%s"`, c.sqlHandle)
		}
		if c.planHandle != "" {
			fmt.Fprintf(&list, ` p="%s"`, c.planHandle)
		}
		list.WriteString("/>")
	}
	type row struct {
		Position             int64
		QueryText, QueryPlan sql.Null[string]
	}
	done := make([]bool, len(wanted))
	if list.Len() > 0 {
		err := s.Query(ctx, textsSQL, func(result *mssql.Rows) error {
			return mssql.Each(result, func(r row) error {
				if r.Position < 0 || r.Position >= int64(len(done)) || done[r.Position] {
					return nil
				}
				done[r.Position] = true
				own := strings.Contains(r.QueryText.V, ownTag)
				r.QueryText.V = mssql.Mask(r.QueryText.V)
				return use(int(r.Position), texts{r.QueryText, maskedPlan(r.QueryPlan), own}, true)
			})
		}, sql.Named("wanted", list.String()), sql.Named("most_characters", mostCharacters), sql.Named("most_plan_bytes", mostPlanBytes))
		if err = tolerate(run, err); err != nil {
			return err
		}
	}
	for i := range wanted {
		if !done[i] {
			if err := use(i, texts{}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// tolerate turns the server's refusal of texts or plans into a warning: rows matter more than their texts.
func tolerate(run *sdk.Run, err error) error {
	if mssql.ErrorNumber(err) == 0 {
		return err
	}
	run.Warnf("some texts or plans were not fetched: %v", err)
	return nil
}

// maskedPlan is NULL for a plan that cannot be read, since that cannot be masked either.
func maskedPlan(xml sql.Null[string]) sql.Null[string] {
	if !xml.Valid {
		return xml
	}
	plan, err := showplan.Read(xml.V)
	return sql.Null[string]{V: plan.XML, Valid: err == nil}
}

// recent is the last few hashes that something was found true of.
type recent []int64

func (r *recent) add(hash int64) {
	const kept = 300
	if !slices.Contains(*r, hash) {
		*r = append((*r)[max(len(*r)-kept+1, 0):], hash)
	}
}

// quota hands out a run's fetches of one once_per column.
type quota struct {
	run    *sdk.Run
	column string
	left   int
	taken  map[int64]bool
}

// newQuota gives none to the hashes that were lately asked for in vain, or they would use it up on every run.
func newQuota(run *sdk.Run, column string, most int, unavailable recent) *quota {
	q := &quota{run, column, most, map[int64]bool{}}
	for _, hash := range unavailable {
		q.taken[hash] = true
	}
	return q
}

func (q *quota) take(hash int64) bool {
	if q.left == 0 || q.taken[hash] || q.run.Holds(q.column, hash) {
		return false
	}
	q.left, q.taken[hash] = q.left-1, true
	return true
}

// planHashOf is a once_per hash for a statement's plan. Different queries can share a query_plan_hash.
func planHashOf(queryHash, queryPlanHash string) int64 { return sdk.Hash(queryHash + queryPlanHash) }
