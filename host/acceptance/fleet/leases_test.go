//go:build linux

package fleet_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/postgres"
)

var lease = flag.String("lease", "lease: 3s", "the setting that shortens the lease; empty for the default")

// A host with this lease is never waited for: a test that would do so gives up first.
const longLease = "lease: 10m"

// shares has a line for each host with servers, the smallest first.
const shares = "SELECT count(*) FROM tidemark_leases JOIN tidemark_hosts USING (host_id) GROUP BY host_id ORDER BY 1"

// takeover fails a host, and waits until all servers are collected without it.
func (s *site) takeover(servers int, fail func(), after ...string) {
	s.t.Helper()
	began := time.Now()
	fail()
	await(s.t, s.store, shares, after...)
	moved := time.Since(began)
	s.awaitRuns(3 * servers)
	if s.t.Logf("the leases had moved after %.1f s, and every stream had run after %.1f s", moved.Seconds(), time.Since(began).Seconds()); moved > 30*time.Second {
		s.t.Fail()
	}
}

func TestHostsStartTogetherAndOutliveEachOther(t *testing.T) {
	s := newSite(t)
	hosts := []*host{s.newHost(*lease, numbered(6)...), s.newHost(*lease, numbered(6)...), s.newHost(*lease, numbered(6)...)}
	hosttest.Binary(t)
	var starts sync.WaitGroup
	for _, h := range hosts {
		starts.Go(func() { h.start() })
	}
	starts.Wait()
	await(t, s.store, shares, "2", "2", "2")
	s.awaitRuns(18)
	s.takeover(6, func() { hosts[0].End(syscall.SIGKILL) }, "3", "3")
	s.takeover(6, func() { hosts[1].signal(syscall.SIGSTOP) }, "6")
	hosts[1].signal(syscall.SIGCONT)
	hosts[1].awaitLog("joins again")
	await(t, s.store, shares, "3", "3")
	s.audit(6)
}

func TestNoLeaseIsWaitedForAfterAStopOrAHostsOwnKill(t *testing.T) {
	s := newSite(t)
	first := s.newHost(longLease, "a", "b").start()
	s.awaitRuns(6)
	first.End(syscall.SIGKILL)
	first.start()
	s.awaitRuns(6)
	s.newHost(longLease, "a", "b").start()
	await(t, s.store, shares, "1", "1")
	s.takeover(2, func() { first.End(syscall.SIGTERM) }, "2")
	s.audit(2)
}

func TestHostsWithDifferentServers(t *testing.T) {
	s := newSite(t)
	wide := s.newHost(longLease, "a", "b", "c", "d").start()
	narrow := s.newHost(longLease, "c", "d").start()
	const byHost = "SELECT string_agg(server_name, '' ORDER BY server_name) FROM tidemark_leases GROUP BY host_id ORDER BY 1"
	await(t, s.store, byHost, "ab", "cd")
	holders, err := wide.Host().Holders(t.Context())
	if must(t, err); !strings.HasSuffix(holders["a"], filepath.Join(wide.Dir, "data")) || !strings.HasSuffix(holders["d"], filepath.Join(narrow.Dir, "data")) {
		t.Errorf("holders: %v", holders)
	}
	hosttest.Eventually(t, "the first host to forget what it gave up", func() bool {
		series := wide.metrics("")
		_, kept := series[`tidemark_stream_failing{server="d",collector="orders"}`]
		return series["tidemark_servers"] == 2 && !kept
	})
	narrow.configure(longLease, "d", "e", "f", "g", "h")
	narrow.MustRun("reload")
	await(t, s.store, byHost, "abcd", "efgh")
	s.audit(8)
}

func TestAHostThatFreezesWithLocksHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		table, state string
		pooled       bool
	}{
		"in a transaction":         {"collection_log", "idle in transaction", false},
		"in a COPY":                {"orders", "active", false},
		"in a COPY, behind a pool": {"orders", "active", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			url := s.store.URL
			if c.pooled {
				login := "pooled_" + s.store.Name
				s.store.Exec("CREATE ROLE " + login + " LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA public TO " + login)
				url = s.store.Pooler(login, "default_pool_size = 20")(login + ":secret")
			}
			named := func(name string) *host {
				store := *s.store
				store.URL = url + "?application_name=" + name
				return s.newHostOn(&store, *lease, "a", "b").start()
			}
			frozen := named("frozen")
			s.awaitRuns(6)
			// The gate holds the host at a statement until it is frozen, with every checkpoint's row locked.
			gate := s.store.Connect()
			_, err := gate.Exec(t.Context(), `SELECT pg_advisory_lock(1);
				CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
					IF current_setting('application_name') = 'frozen' AND pg_try_advisory_xact_lock(2) THEN
						PERFORM FROM checkpoints FOR UPDATE SKIP LOCKED;
						PERFORM pg_advisory_xact_lock_shared(1);
					END IF;
					RETURN NULL;
				END $$`)
			must(t, err)
			s.stopWriter()
			s.awaitRuns(6)
			s.store.Exec("CREATE TRIGGER gate BEFORE INSERT ON " + c.table + " EXECUTE FUNCTION gate()")
			if c.table == "orders" { // more than the sockets on the way hold
				s.source.Exec("INSERT INTO orders (note) VALUES (repeat('x', 16000000))")
			}
			const session = " FROM pg_stat_activity WHERE datname = current_database() AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (0, 2))"
			await(t, s.store, "SELECT wait_event"+session, "advisory")
			frozen.signal(syscall.SIGSTOP)
			s.source.Exec("INSERT INTO orders (at) VALUES (now() + interval '3 s')") // so that the mark soon leaves the large row behind
			s.takeover(2, func() {
				must(t, gate.Close(t.Context()))
				await(t, s.store, "SELECT state, wait_event, query ~ '^COPY'"+session, c.state+"|ClientRead|t")
				other := named("other")
				other.awaitLog("another host was silent")
			}, "2")
			frozen.signal(syscall.SIGCONT)
			frozen.awaitLog("joins again")
			await(t, s.store, shares, "1", "1")
			s.audit(2)
		})
	}
}

func TestAnOutageOfTheStoreMovesNoServerAndLosesNoReading(t *testing.T) {
	t.Parallel()
	server := pgtest.Private(t)
	s := openSite(t, pgtest.New(t), server.NewDatabase(t), 500*time.Millisecond)
	hosts := []*host{s.newHost(*lease, "a", "b").start(), s.newHost(*lease, "a", "b").start()}
	await(t, s.store, shares, "1", "1")
	s.awaitRuns(6)
	const leases = "SELECT server_name, host_id FROM tidemark_leases ORDER BY 1"
	before := s.store.Rows(leases)
	server.Stop()
	down := s.source.Rows("SELECT now()")[0]
	if code, body := hosts[0].get("/health", true); code != 503 || !strings.Contains(body, "the store is unavailable") {
		t.Errorf("health: %d %s", code, body)
	}
	time.Sleep(5 * time.Second) // more than the lease
	up := s.source.Rows("SELECT now()")[0]
	must(t, server.Start())
	s.audit(2)
	expect(t, s.store, leases, before...)
	expect(t, s.store, fmt.Sprintf("SELECT count(*) >= 5 FROM readings WHERE read_at BETWEEN '%s' AND '%s' GROUP BY server_id", down, up), "t", "t")
}

func TestAnEvictedHostCannotWrite(t *testing.T) {
	t.Parallel()
	db, ctx := pgtest.New(t), t.Context()
	open := func(id int32, name string) (storage.Store, storage.Fleet) {
		store, err := postgres.Open(ctx, db.URL, "")
		must(t, err)
		fleet := store.Fleet()
		t.Cleanup(func() { _, _ = fleet.Leave(context.Background()), store.Close() })
		must(t, errors.Join(store.Prepare(ctx, nil, nil), fleet.Join(ctx, storage.Host{ID: id, Name: name}, time.Hour)))
		return store, fleet
	}
	evicted, evictedFleet := open(1, "evicted")
	other, fleet := open(2, "other")
	begun, _, err := evicted.Begin(ctx, nil)
	must(t, err)
	defer begun.Close()
	bystander, _, err := other.Begin(ctx, nil)
	must(t, err)
	defer bystander.Close()

	must(t, errors.Join(fleet.Evict(ctx, "evicted"), fleet.Unblock(ctx, time.Hour), bystander.Commit(ctx)))
	await(t, db, "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'")
	_, _, beginning := evicted.Begin(ctx, nil)
	_, renewing := evictedFleet.Renew(ctx)
	if err := begun.Commit(ctx); err == nil || !errors.Is(beginning, storage.ErrEvicted) || !errors.Is(renewing, storage.ErrEvicted) {
		t.Errorf("commit: %v; begin: %v; renew: %v", err, beginning, renewing)
	}
}

func TestAHostStartsThoughAnotherFrozeWhilePreparingTheStore(t *testing.T) {
	s := newSite(t)
	store, err := postgres.Open(t.Context(), s.store.URL, "")
	must(t, err)
	defer store.Close()
	tx, err := storage.BeginLocked(t.Context(), store, storage.Lock{Table: "store_format"})
	must(t, err)
	defer tx.Close()
	s.newHost(*lease, "a").start()
	s.awaitRuns(3)
}
