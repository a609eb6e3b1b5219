package service

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tidemark/tidemark/storage"
)

func TestDivisionsAreEvenAndStay(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		d, servers, sameLists := storage.Division{Holders: map[string]int32{}}, random.IntN(60), seed%2 == 0
		for id := range 1 + random.Int32N(6) {
			host := storage.Host{ID: id + 1}
			for n := range servers {
				if sameLists || random.IntN(2) == 0 {
					host.Servers = append(host.Servers, fmt.Sprint(n))
				}
			}
			// Hosts join one by one, and each time only the newcomer may gain where all list the same.
			d.Hosts = append(d.Hosts, host)
			plan, load := divide(d), map[int32]int{}
			for server, to := range plan {
				if load[to]++; !slices.Contains(d.Hosts[to-1].Servers, server) || sameLists && to != host.ID && to != d.Holders[server] {
					t.Fatalf("seed %d: server %s goes from host %d to %d", seed, server, d.Holders[server], to)
				}
			}
			for _, host := range d.Hosts {
				for _, server := range host.Servers {
					if holder := plan[server]; holder == 0 || load[holder] > load[host.ID]+1 {
						t.Fatalf("seed %d: server %s is with host %d, though host %d lists it; loads: %v", seed, server, holder, host.ID, load)
					}
				}
			}
			if d.Holders = plan; !maps.Equal(divide(d), plan) {
				t.Fatalf("seed %d: the division does not stay", seed)
			}
		}
	}
}
