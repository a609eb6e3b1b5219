//go:build linux

package faults_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// survive breaks the store for at least a while, under a running host. Nothing may be lost.
func (s *shop) survive(least time.Duration, breakStore, mend func()) {
	s.t.Helper()
	s.progress()
	broken := time.Now()
	breakStore()
	status := s.AwaitStatus("rows that wait", func(status hosttest.Status) bool {
		return status.Of("shop", "readings").RowsWaiting >= 9 && status.Of("shop", "totals").RowsWaiting >= 3
	})
	if status.Code != 1 || !status.Running || status.Of("shop", "orders").LastSuccess.IsZero() {
		s.t.Errorf("status exits %d during the outage: %+v", status.Code, status)
	}
	time.Sleep(least - time.Since(broken))
	mend()
	s.audit()
	for _, table := range []string{"readings", "totals"} {
		if gap := longestGap(times(s.t, s.Env, "SELECT collection_time FROM "+table+" ORDER BY 1")); gap > onTime {
			s.t.Errorf("%s has a gap of %s", table, gap)
		}
	}
	s.Expect("SELECT collector, message FROM collection_log WHERE collector <> 'orders' AND (status <> 'ok' OR message <> '')")
}

func postmaster(t *testing.T, server *pgtest.Server) int {
	file, err := os.ReadFile(filepath.Join(server.Dir, "postmaster.pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(file))[0])
	must(t, err)
	return pid
}

func family(pid int) []int { return append([]int{pid}, hosttest.Children(pid)...) }

func TestStoreDownFor20Seconds(t *testing.T) {
	t.Parallel()
	store := pgtest.Private(t)
	s := openShop(t, hosttest.New(t, store.NewDatabase(t)))
	s.Start()
	s.survive(20*time.Second, store.Stop, func() { must(t, store.Start()) })
}

func TestStoreFrozen(t *testing.T) {
	t.Parallel()
	store := pgtest.Private(t)
	s := openShop(t, hosttest.New(t, store.NewDatabase(t)))
	defer signalAll(t, store, syscall.SIGCONT)
	s.Start()
	s.survive(*frozenFor, func() { signalAll(t, store, syscall.SIGSTOP) }, func() { signalAll(t, store, syscall.SIGCONT) })
}

func signalAll(t *testing.T, server *pgtest.Server, signal syscall.Signal) {
	must(t, syscall.Kill(postmaster(t, server), signal)) // first, so that it starts no other
	for _, pid := range hosttest.Children(postmaster(t, server)) {
		_ = syscall.Kill(pid, signal) // it may have just ended
	}
}

func TestAHostStopsThoughItsStoreIsFrozenAndSaysWhatItDrops(t *testing.T) {
	t.Parallel()
	store := pgtest.Private(t)
	s := openShop(t, hosttest.New(t, store.NewDatabase(t)))
	host := s.Start()
	s.progress()
	signalAll(t, store, syscall.SIGSTOP)
	defer signalAll(t, store, syscall.SIGCONT)
	s.AwaitStatus("rows that wait", func(status hosttest.Status) bool { return status.Of("shop", "readings").RowsWaiting > 0 })
	asked := time.Now()
	if code, took := host.End(syscall.SIGTERM), time.Since(asked); code != 0 || took > 2*onTime {
		t.Errorf("exit %d after %s", code, took)
	}
	if !strings.Contains(host.Output.String(), "rows were dropped because the store is down: server=shop collector=readings") {
		t.Error("the log does not tell of the dropped rows")
	}
}

// smallDisk mounts one on a new folder. It gives the functions that fill it and make room again.
func smallDisk(t *testing.T, dir string) (fill func(spare int64), free func()) {
	must(t, os.Mkdir(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"); err != nil {
		t.Skipf("cannot mount a small disk (%v); the test with a file size limit stands in", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	filler := filepath.Join(dir, "filler")
	return func(spare int64) {
		if err := os.WriteFile(filler, make([]byte, 33<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		file, err := os.Stat(filler)
		must(t, err)
		must(t, os.Truncate(filler, file.Size()-spare))
	}, func() { must(t, os.Remove(filler)) }
}

// limitFiles is a full disk, or a full quota, for some processes. It needs no privilege.
func limitFiles(t *testing.T, server *pgtest.Server, pids []int, size string) {
	if _, err := exec.LookPath("prlimit"); err != nil {
		pgtest.Skip(t, "prlimit was not found: install util-linux")
	}
	for _, pid := range pids {
		command := exec.Command("prlimit", "--pid", strconv.Itoa(pid), "--fsize="+size+":")
		if server != nil {
			must(t, pgtest.Unprivileged(command, server.Dir))
		}
		if output, err := command.CombinedOutput(); err != nil && hosttest.Alive(pid) {
			t.Fatalf("prlimit: %v: %s", err, output)
		}
	}
}

func TestFullDiskUnderDuckDB(t *testing.T) {
	t.Parallel()
	s := openShop(t, hosttest.New(t, nil))
	fill, free := smallDisk(t, filepath.Join(s.Dir, "data"))
	s.Start()
	s.survive(0, func() { fill(0) }, free)
}

// There is room for commits but not for a checkpoint, after which DuckDB refuses all work until it is opened again.
func TestFullDiskAtADuckDBCheckpoint(t *testing.T) {
	t.Parallel()
	s := openShop(t, hosttest.New(t, nil))
	fill, free := smallDisk(t, filepath.Join(s.Dir, "data"))
	s.source.Exec("INSERT INTO orders (note) SELECT md5(n::text) || md5((-n)::text) FROM generate_series(1, 50000) AS n")
	writeEvents(s.Env, "old", "SELECT id, at, note FROM orders")
	// A run under way would put the checkpoint off.
	s.configure("collectors: {orders: {interval: 1h}, readings: {interval: 1h}, totals: {interval: 1h}}")
	s.Start()
	s.AwaitStatus("the first runs", hosttest.Status.Healthy)
	s.MustRun("import", "--server", "shop", "--collector", "old", s.Write("old.csv", "id,at,collection_time\n1,2001-01-01T00:00:00Z,2001-01-01T00:00:00Z\n"))
	fill(500 << 10)
	if _, stderr, code := s.Run("purge"); code != 1 || !strings.Contains(stderr, "checkpoint") || !strings.Contains(stderr, "No space left") {
		t.Errorf("purge exits %d: %s", code, stderr)
	}
	free()
	s.configure("")
	s.MustRun("reload")
	s.audit()
}

func TestFileSizeLimitUnderDuckDB(t *testing.T) {
	t.Parallel()
	s := openShop(t, hosttest.New(t, nil))
	host := []int{s.Start().Pid}
	s.survive(0, func() { limitFiles(t, nil, host, "1") }, func() { limitFiles(t, nil, host, "unlimited") })
}

func TestFullDiskUnderPostgreSQL(t *testing.T) {
	t.Parallel()
	store := pgtest.Private(t)
	disk := filepath.Join(store.Dir, "small")
	fill, free := smallDisk(t, disk)
	must(t, pgtest.Unprivileged(&exec.Cmd{}, disk))
	store.Database(t, "postgres").Exec("CREATE TABLESPACE small LOCATION '" + disk + "'")
	store.Database(t, "postgres").Exec("CREATE DATABASE metrics TABLESPACE small")
	metrics := store.Database(t, "metrics")
	s := openShop(t, hosttest.New(t, metrics))
	s.Start()
	metrics.Exec(pagePerRun)
	s.survive(0, func() { fill(0) }, free)
}

// A full disk refuses only a new page, and the last has room for minutes of runs.
const pagePerRun = "ALTER TABLE collection_log SET (fillfactor = 10)"

// The write-ahead log cannot be written either, so the server crashes, and its owner starts it again.
func TestFileSizeLimitUnderPostgreSQL(t *testing.T) {
	t.Parallel()
	store := pgtest.Private(t)
	s := openShop(t, hosttest.New(t, store.NewDatabase(t)))
	s.Start()
	s.survive(0, func() { limitFiles(t, store, family(postmaster(t, store)), "8192") }, func() {
		store.Stop()
		must(t, store.Start())
	})
}
