package model_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/duckdb"
	"github.com/tidemark/tidemark/storage/postgres"
)

// A history on the store in memory costs far less, so that one searches furthest.
var storeKinds = []struct {
	name      string
	histories int
	open      func(*testing.T) vacancy
}{
	{"memory", 800, func(*testing.T) vacancy { return inMemory }},
	{"duckdb", 15, func(t *testing.T) vacancy {
		store, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "store.duckdb"))
		return shared(t, store, err)
	}},
	{"postgres", 40, func(t *testing.T) vacancy {
		store, err := postgres.Open(t.Context(), pgtest.New(t).URL, "")
		return shared(t, store, err)
	}},
}

// vacancy gives a store that is ready for a collector, and a server that it has no rows of.
type vacancy func(*schemas.Declaration) (store storage.Store, server string, err error)

// shared makes one real store serve many histories.
func shared(t *testing.T, store storage.Store, err error) vacancy {
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	used := map[string]int{}
	const serversAtOnce = 20
	return func(d *schemas.Declaration) (_ storage.Store, _ string, err error) {
		n := used[d.Name]
		if used[d.Name]++; n%serversAtOnce == 0 {
			var servers []string
			for i := range serversAtOnce {
				servers = append(servers, fmt.Sprint("server", n+i))
			}
			err = store.Prepare(t.Context(), []*schemas.Declaration{d}, servers)
		}
		return store, fmt.Sprint("server", n), err
	}
}

// site is a store and two hosts that collect one server into it.
type site struct {
	store    storage.Store
	spy      hosttest.Spy
	rule     *watermark.Rule
	server   string
	serverID int64
	options  runner.Options

	here, elsewhere *runner.Runner
}

func newSite(open vacancy, s shape, options runner.Options) (*site, error) {
	rule := watermark.NewRule(s.declaration())
	store, server, err := open(rule.Declaration)
	if err != nil {
		return nil, err
	}
	servers, err := store.Servers(context.Background())
	return &site{store: store, rule: rule, server: server, serverID: servers[server], options: options}, err
}

// host starts a host if it is not running.
func (s *site) host(elsewhere bool) *runner.Runner {
	host := &s.here
	if elsewhere {
		host = &s.elsewhere
	}
	if *host == nil {
		store, _ := s.spy.Watch(knownServer{s.store, s}, nil)
		*host = runner.New(store, s.options)
		_ = (*host).Refresh(context.Background()) // knownServer cannot fail
	}
	return *host
}

type knownServer struct {
	storage.Store
	site *site
}

func (k knownServer) Servers(context.Context) (map[string]int64, error) {
	return map[string]int64{k.site.server: k.site.serverID}, nil
}

func (s *site) stop() {
	for _, host := range []*runner.Runner{s.here, s.elsewhere} {
		if host != nil {
			host.Close()
		}
	}
	s.here, s.elsewhere = nil, nil
}

func (s *site) purge(elsewhere bool, before time.Time, sealed ...*watermark.Rule) error {
	_, err := s.host(elsewhere).Purge(context.Background(), storage.Table{Name: s.rule.TableName(), Sealed: sealed}, []int64{s.serverID}, before, func(int64) {})
	return err
}

// close empties the table, which the next histories share.
func (s *site) close() {
	s.spy.Hook(nil)
	_ = s.purge(false, time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC))
	s.stop()
}

// stored is a row of the table.
type stored struct {
	row
	collected point
}

var storedColumns = append(slices.Clip(columns), schemas.Column{Name: schemas.CollectionTimeColumn, Type: schemas.TimestampTZ})

type tableReader struct{ rows []stored }

func (*tableReader) Start([]schemas.Column) error { return nil }

func (t *tableReader) Write(b *rows.Batch) error {
	for i := range b.Len() {
		t.rows = append(t.rows, storedAt(b, i))
	}
	return nil
}

func storedAt(b *rows.Batch, i int) stored {
	r := stored{row{b.Vectors[0].Word(i), string(b.Vectors[4].Bytes(i)), nowhere}, null}
	for on := range r.at {
		if v := &b.Vectors[1+on]; !v.IsNull(i) {
			r.at[on] = point(v.Word(i))
		}
	}
	if len(b.Vectors) == len(storedColumns) {
		r.collected = point(b.Vectors[5].Word(i))
	}
	return r
}

func batchOf(list ...stored) *rows.Batch {
	b := rows.NewBatch(storedColumns)
	for _, r := range list {
		b.Vectors[0].AppendWord(r.serial)
		for on, at := range r.at {
			if at == null {
				b.Vectors[1+on].AppendNull()
			} else {
				b.Vectors[1+on].AppendWord(int64(at))
			}
		}
		b.Vectors[4].AppendString(r.database)
		b.Vectors[5].AppendWord(int64(r.collected))
	}
	return b
}

// contents is all that a store holds of the server.
type contents struct {
	rows        []stored // by serial
	checkpoints map[string]storage.Checkpoint
}

func (c contents) checkpoint(database string) storage.Checkpoint {
	if cp, ok := c.checkpoints[database]; ok {
		return cp
	}
	return storage.NewCheckpoint()
}

func (s *site) read() (contents, error) {
	var table tableReader
	sql := fmt.Sprintf("SELECT serial, id, local_at, utc_at, db, collection_time FROM %s WHERE server_id = %d", s.rule.TableName(), s.serverID)
	err := s.store.Query(context.Background(), sql, &table)
	slices.SortFunc(table.rows, func(a, b stored) int { return cmp.Compare(a.serial, b.serial) })
	checkpoints, err2 := s.store.Checkpoints(context.Background(), s.serverID, s.rule.Name)
	return contents{table.rows, checkpoints}, errors.Join(err, err2)
}

func (s *site) importRows(elsewhere bool, list []stored) error {
	_, err := s.host(elsewhere).Import(context.Background(), s.server, s.rule, func() (*rows.Batch, error) {
		if len(list) == 0 {
			return nil, io.EOF
		}
		batch := list[:min(3, len(list))]
		list = list[len(batch):]
		return batchOf(batch...), nil
	})
	return err
}

// insert adds rows behind the hosts' backs.
func (s *site) insert(list []stored) error {
	ctx := context.Background()
	tx, err := storage.BeginLocked(ctx, s.store, storage.Lock{Table: s.rule.TableName(), Server: s.serverID})
	if err != nil {
		return err
	}
	defer tx.Close()
	part := storage.Part{Sifted: watermark.Sifted{Batch: batchOf(list...), Verdicts: make([]watermark.Verdict, len(list))}, Server: s.serverID}
	return cmp.Or(tx.Write(ctx, s.rule, []storage.Part{part}), tx.Commit(ctx))
}
