package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/storage"
)

const defaultLease = 15 * time.Second

// holding is the servers that a serving host collects from.
type holding struct {
	servers map[string]bool
	// until is when another host may have taken them. It is zero if there is none.
	until time.Time
}

// Watches reports whether this host is the one that collects from a server now.
// One that does not serve, as in a single command, answers for all in its config.
func (h *Host) Watches(server string) bool {
	held := h.holding.Load()
	return held.servers[server] && (held.until.IsZero() || time.Now().Before(held.until))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Holders names, for each server with a lease that has not lapsed, the host that has it. It is empty on DuckDB.
func (h *Host) Holders(ctx context.Context) (map[string]string, error) {
	store, err := h.open(ctx, false)
	if err != nil {
		return nil, err
	}
	fleet := store.Fleet()
	if fleet == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storage.Deadline)
	defer cancel()
	division, err := fleet.Survey(ctx)
	holders := map[string]string{}
	for server, id := range division.Holders {
		if i := slices.IndexFunc(division.Hosts, func(host storage.Host) bool { return host.ID == id && !host.Lapsed }); i >= 0 {
			holders[server] = division.Hosts[i].Name
		}
	}
	return holders, err
}

// hostName is the same after a restart. No two running hosts have one data_dir.
func hostName(cfg *config.Config) string {
	machine, _ := os.Hostname() // two hosts of one name only disturb each other once
	return machine + ":" + cfg.DataDir
}

func leaseOf(cfg *config.Config) time.Duration { return cmp.Or(cfg.Lease, defaultLease) }

// member keeps a serving host's share of the servers. One goroutine uses it.
type member struct {
	*Host
	fleet  storage.Fleet
	roster *roster

	id       int32
	enlisted *config.Config // whose servers the store has for this id
	held     map[string]bool
	// alone says that there is no other host and that this one has all its servers.
	alone bool
	// renewed is the last time that the store answered, and steadySince the first of those without a gap.
	renewed, steadySince time.Time
	trouble              bool
}

func newHostID() int32 { return 1 + rand.Int32N(math.MaxInt32-1) }

// keep renews the leases until ctx ends. A lone host does so seldom, and others often, so that a server that is let go is soon taken.
func (m *member) keep(ctx context.Context) {
	for began := time.Now(); ; {
		lease := leaseOf(m.Config())
		wait := min(lease/5, time.Second)
		if m.alone && !m.trouble && time.Since(began) > lease/3 { // hosts often start together
			wait = lease / 3
		}
		select {
		case <-ctx.Done():
			return
		case <-m.reloaded:
		case <-time.After(wait):
		}
		m.round(ctx)
	}
}

// round brings the host's leases and its roster up to date. While the store is down the host keeps what it has.
func (m *member) round(ctx context.Context) {
	err := m.negotiate(ctx)
	if errors.Is(err, storage.ErrEvicted) {
		m.Log.Warn("this host was silent for a whole lease, so it gives up its runs and joins again")
		m.hold(nil, 0)
		m.id, m.enlisted = newHostID(), nil
		err = m.negotiate(ctx)
	}
	if err != nil && !m.trouble && ctx.Err() == nil {
		m.Log.Warn("cannot renew the leases, so the host keeps the servers that it has", "error", err)
	}
	m.trouble = err != nil
}

func (m *member) negotiate(parent context.Context) error {
	cfg := m.Config()
	lease := leaseOf(cfg)
	ctx, cancel := context.WithTimeout(parent, max(lease/2, 5*time.Second))
	defer cancel()
	if m.enlisted != cfg {
		if err := m.enlist(ctx, cfg); err != nil {
			return err
		}
	}
	asked := time.Now()
	others, err := m.fleet.Renew(ctx)
	if err != nil {
		return err
	}
	if !m.renewed.IsZero() && (m.trouble || time.Since(m.renewed) > lease*2/3) {
		m.steadySince = time.Now()
	}
	m.renewed = asked
	if m.alone = m.alone && others == 0; m.alone {
		return nil
	}
	division, err := m.survey(ctx, lease)
	if err == nil {
		err = m.takeShare(ctx, division, lease)
	}
	m.alone = err == nil && others == 0 && len(m.held) == len(cfg.Servers)
	m.publish(lease)
	return err
}

func (m *member) enlist(ctx context.Context, cfg *config.Config) error {
	if m.renewed.IsZero() { // this process has the data_dir, so a host of its name was killed and need not be waited for
		if err := m.fleet.Evict(ctx, hostName(cfg)); err != nil {
			return err
		}
	}
	err := m.fleet.Join(ctx, storage.Host{ID: m.id, Name: hostName(cfg), Servers: cfg.ServerNames()}, leaseOf(cfg))
	if err == nil {
		m.enlisted, m.alone = cfg, false
	}
	return err
}

// survey reads the division, once the servers of hosts that have lapsed are free.
func (m *member) survey(ctx context.Context, lease time.Duration) (storage.Division, error) {
	division, err := m.fleet.Survey(ctx)
	if err != nil {
		return division, err
	}
	known, evict := map[int32]bool{}, false
	for _, host := range division.Hosts {
		// After an outage every lease has lapsed, and the first host back must give the others time.
		if known[host.ID] = true; host.Lapsed && time.Since(m.steadySince) > lease/3 {
			m.Log.Warn("another host was silent for a whole lease, so its servers are divided", "host", host.Name)
			evict = true
		}
	}
	if evict {
		err = m.fleet.Evict(ctx, "")
	} else if !slices.ContainsFunc(slices.Collect(maps.Values(division.Holders)), func(id int32) bool { return !known[id] }) {
		return division, nil
	}
	if err != nil {
		return division, err
	}
	if err := m.fleet.Unblock(ctx, lease); ctx.Err() != nil || errors.Is(err, storage.ErrUnavailable) {
		return division, err
	} else if err != nil {
		m.Log.Error("taking over", "error", err)
	}
	if err := m.fleet.Free(ctx); err != nil {
		return division, err
	}
	return m.fleet.Survey(ctx)
}

// takeShare claims the servers that should be this host's and are free, and lets go of those that should be another's.
func (m *member) takeShare(ctx context.Context, division storage.Division, lease time.Duration) (err error) {
	var keep, take, give []string
	plan := divide(division)
	for server, id := range plan {
		if _, held := division.Holders[server]; id == m.id && !held {
			take = append(take, server)
		}
	}
	for server, id := range division.Holders {
		if id == m.id && plan[server] == m.id {
			keep = append(keep, server)
		} else if id == m.id {
			give = append(give, server)
		}
	}
	if len(take) > 0 {
		if take, err = m.fleet.Claim(ctx, take); err != nil {
			return err
		}
	}
	if m.hold(append(keep, take...), min(grace, lease/5)); len(give) == 0 {
		return nil
	}
	return m.fleet.Release(ctx, give)
}

func (m *member) hold(servers []string, patience time.Duration) {
	held := setOf(servers)
	if maps.Equal(held, m.held) {
		return
	}
	if len(held) < len(m.Config().Servers) || len(m.held) > 0 {
		m.Log.Info("this host's share has changed", "servers", len(held), "of", len(m.Config().Servers))
	}
	m.held = held
	m.publish(leaseOf(m.Config()))
	m.roster.hold(func(server string) bool { return held[server] }, patience)
}

func (m *member) publish(lease time.Duration) {
	now := &holding{servers: m.held}
	if !m.alone {
		now.until = m.renewed.Add(lease)
	}
	m.holding.Store(now)
}

// leave hands the servers over. If the store does not answer, their leases lapse.
func (m *member) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := m.fleet.Leave(ctx); err != nil {
		m.Log.Debug("leaving", "error", err)
	}
}

// unblocking runs something that waits for the store's locks. If that takes long, it looks for a frozen host that has them.
func unblocking(ctx context.Context, store storage.Store, lease time.Duration, wait func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(lease/3, func() {
		fleet := store.Fleet()
		if fleet == nil {
			return
		}
		for ticks := time.Tick(lease / 5); ctx.Err() == nil; <-ticks {
			_, _ = fleet.Evict(ctx, ""), fleet.Unblock(ctx, lease) // wait says what is wrong with the store
		}
	}).Stop()
	return wait()
}
