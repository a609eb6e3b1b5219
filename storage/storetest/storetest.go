// Package storetest is the one suite that every store passes. A fault in one store becomes a case for all.
package storetest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Database is an empty database for a store.
type Database struct {
	Open func() (storage.Store, error)
	// Exec runs SQL behind the store's back, while no store is open.
	Exec func(sql string)
	// Fingerprint changes if anything in the database does.
	Fingerprint func() string
}

// Run runs the suite, each case on a database of its own.
func Run(t *testing.T, database func(*testing.T) Database) {
	for name, test := range map[string]func(*fixture){
		"every type comes back exactly":           everyTypeComesBack,
		"rows and checkpoint commit together":     rowsAndCheckpointCommitTogether,
		"a stale version is refused":              staleVersionIsRefused,
		"a failed run leaves the checkpoint":      failedRunLeavesCheckpoint,
		"a failed write cannot commit":            failedWriteCannotCommit,
		"a lock has one holder":                   lockHasOneHolder,
		"the maxima are those of rule 1":          maximaFollowRuleOne,
		"the maxima of each database":             maximaByDatabase,
		"the look-up agrees with the rule":        lookUpAgreesWithRule,
		"an upsert replaces by its policy":        upsertReplacesByPolicy,
		"a long key can be stored":                longKeyCanBeStored,
		"expired rows go":                         expiredRowsGo,
		"a purge goes in bounded steps":           purgeGoesInBoundedSteps,
		"a rollup counts each row once":           rollupCountsEachRowOnce,
		"events roll up by their own time":        eventsRollUpByTheirOwnTime,
		"a rollup follows its declaration":        rollupFollowsItsDeclaration,
		"a rollup by text has days":               rollupByTextHasDays,
		"a foreign hourly table is left alone":    foreignHourlyTableIsLeftAlone,
		"sizes show growth":                       sizesShowGrowth,
		"a table gains columns":                   tableGainsColumns,
		"a lossy change is refused":               lossyChangeIsRefused,
		"an unused column can change its type":    unusedColumnCanChangeType,
		"another table starts again":              anotherTableStartsAgain,
		"a foreign table is left alone":           foreignTableIsLeftAlone,
		"a newer store is refused untouched":      newerStoreIsRefusedUntouched,
		"verifying and rehearsing write nothing":  verifyAndRehearseWriteNothing,
		"servers keep their ids":                  serversKeepTheirIDs,
		"names that are keywords stay names":      keywordsStayNames,
		"a store of the first format opens whole": firstFormatReads,
		"views follow their tables":               viewsFollowTheirTables,
		"questions follow their tables":           questionsFollowTheirTables,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, database: database(t)}
			f.open()
			defer f.close()
			test(f)
		})
	}
}

type fixture struct {
	*testing.T
	database Database
	store    storage.Store
}

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open() {
	f.Helper()
	var err error
	f.store, err = f.database.Open()
	f.check(err)
}

func (f *fixture) close() {
	if f.store != nil {
		f.check(f.store.Close())
		f.store = nil
	}
}

func (f *fixture) behindItsBack(sql string) {
	f.close()
	f.database.Exec(sql)
	f.open()
}

// declare makes a collector named t from "name type" pairs and the rest of a collector file.
func (f *fixture) declare(columns, rest string) *watermark.Rule {
	f.Helper()
	file := "name: t\nengine: postgresql\nquery: SELECT 1\n" + rest + "\ncolumns:\n"
	for column := range strings.SplitSeq(columns, ", ") {
		name, columnType, _ := strings.Cut(column, " ")
		file += "  - {name: '" + name + "', type: '" + columnType + "'}\n"
	}
	d, faults := schemas.ParseFile("t.yaml", []byte(file))
	f.check(faults.Err())
	f.check(schemas.Check([]*schemas.Declaration{d}).Err())
	return watermark.NewRule(d)
}

func (f *fixture) tryPrepare(rule *watermark.Rule) error {
	return f.store.Prepare(f.Context(), []*schemas.Declaration{rule.Declaration}, []string{"a", "b"})
}

func (f *fixture) prepare(columns, rest string) *watermark.Rule {
	f.Helper()
	rule := f.declare(columns, rest)
	f.check(f.tryPrepare(rule))
	return rule
}

const eventsByID = "kind: events\nkey: [id]\nwatermark: {column: at}"

func (f *fixture) part(rule *watermark.Rule, server int64, verdict watermark.Verdict, values ...[]any) storage.Part {
	f.Helper()
	b := rows.NewBatch(rule.Columns)
	for _, row := range values {
		f.check(b.AppendRow(row...))
	}
	return storage.Part{Sifted: watermark.Sifted{Batch: b, Verdicts: slices.Repeat([]watermark.Verdict{verdict}, b.Len())}, Server: server, At: noon}
}

// transact commits unless use fails.
func (f *fixture) transact(use func(storage.Tx) error) error {
	f.Helper()
	tx, _, err := f.store.Begin(f.Context(), nil)
	f.check(err)
	defer tx.Close()
	if err := use(tx); err != nil {
		return err
	}
	return tx.Commit(f.Context())
}

func (f *fixture) write(rule *watermark.Rule, parts ...storage.Part) {
	f.Helper()
	f.check(f.transact(func(tx storage.Tx) error {
		return errors.Join(tx.Resolve(f.Context(), rule, parts), tx.Write(f.Context(), rule, parts))
	}))
}

func (f *fixture) add(rule *watermark.Rule, server int64, values ...[]any) {
	f.Helper()
	f.write(rule, f.part(rule, server, watermark.New, values...))
}

func (f *fixture) save(records ...storage.Record) error {
	return f.transact(func(tx storage.Tx) error { return tx.Save(f.Context(), records) })
}

func (f *fixture) checkpoint() storage.Checkpoint {
	f.Helper()
	checkpoints, err := f.store.Checkpoints(f.Context(), 1, "t")
	f.check(err)
	return checkpoints[""]
}

// lines is a result with each row's values joined by "|".
type lines []string

func (*lines) Start([]schemas.Column) error { return nil }

func (l *lines) Write(b *rows.Batch) error {
	for row := range b.Len() {
		values := make([]string, len(b.Vectors))
		for c := range values {
			values[c] = b.Vectors[c].Format(row)
		}
		*l = append(*l, strings.Join(values, "|"))
	}
	return nil
}

func (f *fixture) expect(sql string, want ...string) {
	f.Helper()
	var got lines
	f.check(f.store.Query(f.Context(), sql, &got))
	if !slices.Equal(got, want) {
		f.Fatalf("%s\n got %.300q\nwant %.300q", sql, got, want)
	}
}

func (f *fixture) refused(err error, words ...string) {
	f.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			f.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}
