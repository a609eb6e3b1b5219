//go:build linux

package store_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas/pgtest"
)

// restore follows the manual. A PostgreSQL backup goes into the given database.
func (f *fixture) restore(file string, into *pgtest.Database) {
	f.Helper()
	if f.Postgres == nil {
		data := filepath.Join(f.Dir, "data")
		f.check(errors.Join(os.RemoveAll(data), os.Mkdir(data, 0o700), os.Rename(file, filepath.Join(data, "tidemark.duckdb"))))
		return
	}
	if _, err := exec.LookPath("psql"); err != nil {
		pgtest.Skip(f.T, "psql was not found")
	}
	if output, err := exec.Command("psql", "-X", "-f", file, into.URL).CombinedOutput(); err != nil {
		f.Fatalf("psql: %v\n%s", err, output)
	}
	f.Postgres = into
	f.configure("")
}

func TestARestoredBackupGoesOnWithoutLossOrRepeats(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		// The source gains a row every 20 ms, with a text that a script could take for the end of its data.
		f.source.Exec(fmt.Sprintf("DROP TABLE runs; CREATE VIEW runs AS SELECT generate_series(1, (extract(epoch FROM now()) * 50)::bigint - %d) AS n", time.Now().Unix()*50))
		f.declare("orders", `interval: 100ms
kind: events
columns: [{name: id, type: int64}, {name: third, type: float64}, {name: note, type: text, once_per: id}]
key: [id]
watermark: {column: id, overlap: '0', cacheable: true}
query: SELECT n AS id, n / 3::float8 AS third, E'é\n\\.\n' || n AS note FROM runs WHERE n >= @since`)
		f.declare("waits", strings.Replace(waits, "kind", "interval: 100ms\nkind", 1))
		host := f.Start()
		f.AwaitMore(3, "SELECT count(*) FROM waits")
		f.MustRun("backup", "copy")
		f.AwaitMore(3, "SELECT count(*) FROM orders")
		host.End(syscall.SIGTERM)
		lost := f.Number("SELECT count(*) FROM orders")

		var fresh *pgtest.Database
		if f.Postgres != nil {
			fresh = pgtest.NewStore(f.T)
		}
		f.restore(filepath.Join(f.Dir, "copy"), fresh)
		f.Host()
		if held := f.Number("SELECT count(*) FROM orders"); held >= lost {
			f.Fatalf("the backup holds %d of the %d rows that came later", held, lost)
		}
		f.Expect("SELECT (SELECT mark FROM checkpoints WHERE collector = 'orders') - (SELECT count(*) FROM orders), (SELECT count(*) FROM waits) - (SELECT sum(rows_stored) FROM collection_log WHERE collector = 'waits')", "0|0")
		f.Collect()
		last := f.Stream("s", "orders").Watermark
		f.Expect("SELECT count(*), count(DISTINCT id) FROM orders_with_text WHERE third = id / 3::float8 AND note = 'é' || chr(10) || '\\.' || chr(10) || id", last+"|"+last)
		f.Expect("SELECT max(total) - min(total) - sum(total_delta) FROM waits", "0")
	})
}

func TestABackupNeverOverwritesOrLeavesHalfAFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.declare("t", oneRow)
	refused := func(words string, args ...string) {
		t.Helper()
		if _, stderr, code := f.Env.Run(append([]string{"backup"}, args...)...); code != 1 || !strings.Contains(stderr, words) {
			t.Errorf("backup %s exits %d: %s", args, code, stderr)
		}
	}
	kept := f.Write("out/kept", "precious")
	refused("the store is empty", "out/new")
	refused("the store is empty", "--force", kept)
	f.MustRun("collect")
	refused("--force", kept)
	refused("the store itself", "--force", "data/tidemark.duckdb")
	refused("not a plain file", "--force", "out")
	refused("cannot write in absent", "absent/new")
	if content, _ := os.ReadFile(kept); string(content) != "precious" {
		t.Errorf("the file now holds %.20q", content)
	}
	f.MustRun("backup", "--force", kept)
	files, _ := filepath.Glob(filepath.Join(f.Dir, "out", "*"))
	if info, err := os.Stat(kept); err != nil || len(files) != 1 || info.Size() < 4096 || info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %s, and the backup is %+v", files, info)
	}
}
