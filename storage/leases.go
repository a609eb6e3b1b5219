package storage

import (
	"context"
	"fmt"
	"time"
)

// Leases is the part of a [Store] by which hosts divide the servers.
type Leases interface {
	// Fleet is nil for a store that only one process can have.
	Fleet() Fleet
}

func (s *store) Fleet() Fleet {
	if shared, ok := s.backend.(Leases); ok {
		return shared.Fleet()
	}
	return nil
}

// Fleet is the store's record of its hosts and their leases. Each change is one statement, so that a host
// that freezes holds no lock on it. Only the store's clock counts.
type Fleet interface {
	// Join makes this process a host, or changes its servers. Once it is evicted, its transactions fail with [ErrEvicted].
	Join(ctx context.Context, host Host, lease time.Duration) error
	// Renew extends all of this host's leases, and counts the other hosts.
	Renew(ctx context.Context) (others int, err error)
	// Survey reads all hosts and leases, as of one moment.
	Survey(ctx context.Context) (Division, error)
	// Evict removes those hosts that have lapsed, or else all of a name.
	Evict(ctx context.Context, name string) error
	// Unblock ends the transactions of evicted hosts, and any that has frozen while it prepares the store.
	Unblock(ctx context.Context, lease time.Duration) error
	// Free frees the leases of evicted hosts.
	Free(ctx context.Context) error
	// Claim takes those of the servers that are free.
	Claim(ctx context.Context, servers []string) (claimed []string, err error)
	Release(ctx context.Context, servers []string) error
	// Leave frees this host's leases, and makes the process no host.
	Leave(ctx context.Context) error
}

// ErrEvicted stops a host that was evicted from writing what it had begun.
var ErrEvicted = fmt.Errorf("%w to this host: it was silent for a whole lease, and others have taken its servers", ErrUnavailable)

// Host is a running host. Its name is the same after a restart, and its id is not.
type Host struct {
	ID      int32
	Name    string
	Servers []string
	Lapsed  bool
}

// Division is who has what.
type Division struct {
	// Hosts are in the order of their ids.
	Hosts []Host
	// Holders has the id of each leased server's host, which may have been evicted.
	Holders map[string]int32
}
