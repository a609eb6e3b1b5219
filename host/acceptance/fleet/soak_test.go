//go:build linux

package fleet_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

const soakServers, soakMutes = 200, 4

// soak is two hosts under faults. The first is never ended, so that whatever it leaks adds up.
type soak struct {
	*site
	first, second *host
	random        *rand.Rand
	mute          string // the address of a server that never answers
	edits         int
}

// TestSoak runs for as long as TIDEMARK_SOAK says, such as 30m. TIDEMARK_SOAK_SEED chooses the faults.
func TestSoak(t *testing.T) {
	if os.Getenv("TIDEMARK_SOAK") == "" {
		t.Skip("set TIDEMARK_SOAK to its length, such as 30m")
	}
	length, err := time.ParseDuration(os.Getenv("TIDEMARK_SOAK"))
	must(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TIDEMARK_SOAK_SEED"), "1"), 10, 64)
	must(t, err)
	source, store := pgtest.Private(t, "max_connections=600"), pgtest.Private(t, "autovacuum=on")
	s := &soak{site: openSite(t, source.NewDatabase(t), store.NewDatabase(t), 4*time.Second), random: rand.New(rand.NewPCG(seed, 0)), mute: muteServer(t)}
	s.first, s.second = s.newHost(""), s.newHost("")
	s.edit(true)
	s.first.start()
	s.second.start()

	faults := s.faults()
	samples := []usage{s.settle()}
	var deck []string
	for began := time.Now(); time.Since(began) < length; deck = deck[1:] {
		if len(deck) == 0 { // each fault comes once before any comes again
			deck = slices.Sorted(maps.Keys(faults))
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		time.Sleep(time.Duration(s.random.Int64N(int64(s.interval)))) // to any moment of a run
		faults[deck[0]]()
		samples = append(samples, s.settle())
		t.Logf("%6s  %-24s %s", time.Since(began).Round(time.Second), deck[0], samples[len(samples)-1])
	}
	s.edit(false)
	s.reload()
	s.audit(soakServers)
	expectFlat(t, samples)
}

func muteServer(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = io.Copy(io.Discard, conn); _ = conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

// edit gives the mute servers new names, and changes or removes one collector.
func (s *soak) edit(withEdited bool) {
	s.edits++
	var servers []string
	for i, name := range numbered(soakServers) {
		if i == 0 && withEdited {
			name = s.server(name, "collectors: [orders, totals, readings, edited]")
		}
		servers = append(servers, name)
	}
	for n := range soakMutes {
		servers = append(servers, fmt.Sprintf("{name: mute%d_%d, url: 'postgres://postgres@%s/app'}", s.edits, n, s.mute))
	}
	for _, h := range []*host{s.first, s.second} {
		h.writeCollector("edited", snapshotOf(fmt.Sprint("SELECT ", s.edits, " AS n")))
		h.configure("collectors: {orders: {timeout: 5s}, totals: {timeout: 5s}, readings: {timeout: 5s}}", servers...)
	}
}

func (s *soak) reload() {
	s.first.MustRun("reload")
	s.second.MustRun("reload")
}

func (s *soak) faults() map[string]func() {
	pause := func(least time.Duration) { time.Sleep(least + time.Duration(s.random.Int64N(int64(6*time.Second)))) }
	restart := func(server *pgtest.Server) func() {
		return func() { server.Stop(); pause(time.Second); must(s.t, server.Start()) }
	}
	freeze := func(least time.Duration, signal func(syscall.Signal)) func() {
		return func() { signal(syscall.SIGSTOP); defer signal(syscall.SIGCONT); pause(least) }
	}
	plugins := func(signal syscall.Signal) {
		for _, pid := range hosttest.Children(s.first.Pid) {
			_ = syscall.Kill(pid, signal) // the host may have just ended it
		}
	}
	return map[string]func(){
		"plugin killed":       func() { plugins(syscall.SIGKILL) },
		"plugin frozen":       freeze(8*time.Second, plugins),
		"source restarted":    restart(s.source.Server),
		"source frozen":       freeze(5*time.Second, func(signal syscall.Signal) { signalAll(s.t, s.source.Server, signal) }),
		"store restarted":     restart(s.store.Server),
		"store frozen":        freeze(5*time.Second, func(signal syscall.Signal) { signalAll(s.t, s.store.Server, signal) }),
		"host frozen":         freeze(15*time.Second, s.first.signal),
		"other host killed":   func() { s.second.End(syscall.SIGKILL); pause(13 * time.Second); s.second.start() },
		"other host stopped":  func() { s.second.End(syscall.SIGTERM); pause(time.Second); s.second.start() },
		"reloaded":            func() { s.edit(true); s.reload() },
		"source table locked": func() { s.source.Exec(fmt.Sprintf("LOCK orders; SELECT pg_sleep(%d)", 5+s.random.IntN(6))) },
	}
}

// usage is the first host's, by the name of its metric.
type usage map[string]float64

// allowed is by how much each may rise, as a factor and then a sum.
var allowed = map[string][2]float64{
	"go_gc_heap_live_bytes": {1.25, 4 << 20}, "process_resident_memory_bytes": {1.25, 16 << 20}, "go_goroutines": {1, 15}, "process_open_fds": {1, 8},
}

func (u usage) String() string {
	return fmt.Sprintf("heap %.1f MiB, resident %.0f MiB, %.0f goroutines, %.0f files",
		u["go_gc_heap_live_bytes"]/(1<<20), u["process_resident_memory_bytes"]/(1<<20), u["go_goroutines"], u["process_open_fds"])
}

// settle waits until all is well again, and takes the least usage of a second, so as to miss the runs themselves.
func (s *soak) settle() usage {
	half := strconv.Itoa((soakServers + soakMutes) / 2)
	await(s.t, s.store, shares, half, half)
	s.awaitRuns(3*soakServers + 1)
	least := usage(s.first.metrics("?streams=false"))
	for range 4 {
		time.Sleep(250 * time.Millisecond)
		for name, value := range s.first.metrics("?streams=false") {
			least[name] = min(least[name], value)
		}
	}
	return least
}

// expectFlat compares the medians of the second and the last quarter. The first is the host's to warm up in.
func expectFlat(t *testing.T, samples []usage) {
	median := func(samples []usage) usage {
		middle := usage{}
		for name := range allowed {
			sorted := slices.SortedFunc(slices.Values(samples), func(a, b usage) int { return cmp.Compare(a[name], b[name]) })
			middle[name] = sorted[len(sorted)/2][name]
		}
		return middle
	}
	quarter := (len(samples) + 3) / 4
	early, late := median(samples[len(samples)/4:][:quarter]), median(samples[len(samples)-quarter:])
	t.Logf("early: %s\nlate:  %s", early, late)
	for name, rise := range allowed {
		if early[name] == 0 || late[name] > early[name]*rise[0]+rise[1] {
			t.Errorf("%s went from %.0f to %.0f", name, early[name], late[name])
		}
	}
}
