package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed dmv_blocking_snapshot.sql
var blockingSQL string

type block struct {
	BlockedSessionID         int64            `doc:"The session that waits."`
	BlockedEcid              int64            `doc:"Its task; 0 is the main one."`
	BlockingSessionID        int64            `doc:"The session that it waits for. -2 is an orphaned distributed transaction, -3 a deferred one."`
	BlockingEcid             int64            `doc:"That session's task."`
	HeadSessionID            int64            `doc:"The session at the head of the chain. In a cycle, the lowest id."`
	ChainDepth               int64            `unit:"sessions" doc:"How far the blocked session is from the head: 1 if the head blocks it."`
	DatabaseName             sql.Null[string] `doc:"The blocked request's database."`
	WaitType                 string           `doc:"The type of wait."`
	WaitTimeMs               int64            `unit:"ms" doc:"How long it has waited."`
	WaitResource             sql.Null[string] `doc:"What it waits for."`
	LockMode                 sql.Null[string] `doc:"The lock that it asks for, as in X or SCH_M."`
	BlockedLoginName         sql.Null[string] `doc:"The blocked session's login."`
	BlockedHostName          sql.Null[string] `doc:"Its client's machine."`
	BlockedProgramName       sql.Null[string] `doc:"Its application name."`
	BlockedText              sql.Null[string] `doc:"Its statement."`
	BlockingLoginName        sql.Null[string] `doc:"The blocking session's login."`
	BlockingHostName         sql.Null[string] `doc:"Its client's machine."`
	BlockingProgramName      sql.Null[string] `doc:"Its application name."`
	BlockingStatus           sql.Null[string] `doc:"Its status. sleeping means that the client has left a transaction open."`
	BlockingOpenTransactions sql.Null[int64]  `unit:"transactions" doc:"Transactions that it has open."`
	BlockingText             sql.Null[string] `doc:"Its statement or, if it sleeps, its last batch."`

	BlockedHandle, BlockingHandle                        binary `tidemark:"-"`
	BlockedStart, BlockedEnd, BlockingStart, BlockingEnd int64  `tidemark:"-"`
}

var blockingSnapshot = builtin[block]{
	Declaration: sdk.Declaration{
		Name: "dmv_blocking_snapshot", Table: "dmv_blocking_snapshots", Description: "Each task that another session is blocking, with the head of its chain.",
		Kind: sdk.Snapshot, Interval: time.Minute, Key: []string{"blocked_session_id", "blocked_ecid", "blocking_session_id", "blocking_ecid"},
		Requires: schemas.Requires{Grants: serverState},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("dmv_blocking_snapshot", blockingSQL), mssql.Statement("dmv_blocking_snapshot_texts", textsSQL)}
	},
	collect: collectBlocking,
}

// brief reports whether the wait is as short as those of a healthy server.
func (b block) brief() bool {
	least := 2 * time.Second
	switch {
	case strings.HasPrefix(b.WaitType, "PAGELATCH"):
		least = time.Second / 2
	case strings.HasPrefix(b.WaitType, "PAGEIOLATCH"):
		least = time.Second
	case strings.HasPrefix(b.WaitType, "RESOURCE_SEMAPHORE"):
		least = 5 * time.Second
	}
	return b.WaitTimeMs < least.Milliseconds()
}

// chains follows each session to the head of its chain, once.
type chains struct {
	blockers map[int64]int64
	found    map[int64]link
}

type link struct{ head, depth int64 }

func (c chains) of(session int64) link {
	var path []int64
	for at := session; ; at = c.blockers[at] {
		if l, known := c.found[at]; known && l.depth >= 0 {
			break
		} else if known { // a cycle, which the deadlock monitor has yet to break
			head := slices.Min(path[slices.Index(path, at):])
			for _, s := range path {
				delete(c.found, s)
			}
			c.found[head] = link{head, 0}
			return c.of(session)
		}
		if _, blocked := c.blockers[at]; !blocked {
			c.found[at] = link{at, 0}
			break
		}
		path, c.found[at] = append(path, at), link{depth: -1}
	}
	for _, s := range slices.Backward(path) {
		above := c.found[c.blockers[s]]
		c.found[s] = link{above.head, above.depth + 1}
	}
	return c.found[session]
}

func collectBlocking(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[block]) error {
	var blocks []block
	all, seen := chains{map[int64]int64{}, map[int64]link{}}, map[[4]int64]bool{}
	err := s.Query(ctx, blockingSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(b block) error {
			// A brief wait is not stored, but can still be a link in a chain.
			all.blockers[b.BlockedSessionID] = b.BlockingSessionID
			if key := [4]int64{b.BlockedSessionID, b.BlockedEcid, b.BlockingSessionID, b.BlockingEcid}; !b.brief() && !seen[key] {
				blocks, seen[key] = append(blocks, b), true
			}
			return nil
		})
	}, everyDatabase(s.is))
	if err != nil {
		return err
	}

	// In a pile-up most sessions run the same few statements.
	var wanted []cached
	found := map[cached]sql.Null[string]{}
	for _, b := range blocks {
		for _, where := range b.statements() {
			if _, listed := found[where]; !listed && len(wanted) < mostTexts {
				wanted, found[where] = append(wanted, where), sql.Null[string]{}
			}
		}
	}
	err = fetchTexts(ctx, s, run, wanted, func(i int, t texts, _ bool) error {
		found[wanted[i]] = t.text
		return nil
	})
	if err != nil {
		return err
	}
	for _, b := range blocks {
		above, statements := all.of(b.BlockingSessionID), b.statements()
		b.HeadSessionID, b.ChainDepth, b.BlockedText, b.BlockingText = above.head, above.depth+1, found[statements[0]], found[statements[1]]
		b.LockMode.V, b.LockMode.Valid = strings.CutPrefix(b.WaitType, "LCK_M_")
		if err := rows.Add(b); err != nil {
			return err
		}
	}
	return nil
}

func (b block) statements() [2]cached {
	return [2]cached{{sqlHandle: b.BlockedHandle, start: b.BlockedStart, end: b.BlockedEnd}, {sqlHandle: b.BlockingHandle, start: b.BlockingStart, end: b.BlockingEnd}}
}
