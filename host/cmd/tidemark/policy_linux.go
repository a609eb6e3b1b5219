package main

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// neverPreempt chooses SCHED_BATCH, which new threads and plugins inherit. The share of the CPU stays the same, but a
// thread that wakes lets the running one finish its turn, so host and plugin pass on many runs at a time, not each alone.
func neverPreempt() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if now, err := unix.SchedGetAttr(id, 0); err == nil && now.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: now.Nice}, 0) // a sandbox may refuse
		}
	}
}
