package plugins_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tidemark/tidemark/host/hosttest"
)

func TestHostAndPluginsPreemptNothing(t *testing.T) {
	p := parallelPair(t)
	host := p.Start()
	plugins := hosttest.Children(host.Pid)
	if len(plugins) < 2 {
		t.Fatalf("want the built-in plugin and another, not %d", plugins)
	}
	for _, pid := range append(plugins, host.Pid) {
		attributes, err := unix.SchedGetAttr(pid, 0)
		if must(t, err); attributes.Policy != unix.SCHED_BATCH {
			t.Errorf("process %d has the scheduling policy %d", pid, attributes.Policy)
		}
	}
}
