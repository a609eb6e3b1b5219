package hosttest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// CPUOf is the CPU time of a process and all its descendants, ended ones too. It is zero without /proc.
func CPUOf(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, rest, found := strings.Cut(string(stat), ") "); found {
		for _, field := range strings.Fields(rest)[11:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	for _, child := range Children(pid) {
		total += CPUOf(child)
	}
	return total
}
