package service

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidemark/tidemark/storage"
)

// divide says which host should have each server. Every host works out the same from the same record.
// A server stays where it is, unless another host that lists it has at least two fewer.
func divide(d storage.Division) map[string]int32 {
	willing := map[string][]int32{}
	for _, host := range d.Hosts {
		for _, server := range host.Servers {
			willing[server] = append(willing[server], host.ID)
		}
	}
	// Those with the least choice come first, so that the others can make up for them.
	servers := slices.SortedFunc(maps.Keys(willing), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(willing[a]), len(willing[b])), cmp.Compare(a, b))
	})
	plan, load := make(map[string]int32, len(servers)), map[int32]int{}
	for _, server := range servers {
		if holder := d.Holders[server]; slices.Contains(willing[server], holder) {
			plan[server] = holder
			load[holder]++
		}
	}
	idlest := func(server string) int32 {
		return slices.MinFunc(willing[server], func(a, b int32) int { return cmp.Compare(load[a], load[b]) })
	}
	for _, server := range servers {
		if _, held := plan[server]; !held {
			plan[server] = idlest(server)
			load[plan[server]]++
		}
	}
	// Hosts over their fair share give first, or one would give a server up only to be handed another.
	fair := len(servers) / max(len(d.Hosts), 1)
	for _, share := range []int{fair + 1, fair, 0} {
		for moved := true; moved; {
			moved = false
			for _, server := range servers {
				if from, to := plan[server], idlest(server); load[from] > max(load[to]+1, share) {
					plan[server], load[from], load[to], moved = to, load[from]-1, load[to]+1, true
				}
			}
		}
	}
	return plan
}
