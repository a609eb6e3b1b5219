package local

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
)

func TestMain(m *testing.M) {
	if sdk.Hosted() {
		sdk.Serve(sdk.Plugin{Engines: []sdk.Engine{Engine}, Collectors: Collectors()})
	}
	os.Exit(m.Run())
}

func TestFirstRunGivesRealRows(t *testing.T) {
	p, err := client.Start(t.Context(), client.Command{Name: "local", Path: os.Args[0]})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := append(p.Faults, schemas.Check(p.Collectors)...).Err(); err != nil {
		t.Fatal(err)
	}
	if err := p.Configure(t.Context(), &protocol.ConfigureRequest{Handle: "here", Engine: sdk.Local, Url: "local://"}); err != nil {
		t.Fatal(err)
	}
	measured := map[string]string{"local_cpu": "cpu_percent", "local_memory": "used_percent", "local_disks": "used_percent", "local_network": "sent_bytes_per_second"}
	for _, d := range p.Collectors {
		var batches []*rows.Batch
		request := &protocol.CollectRequest{Handle: "here", Collector: d.Name, TimeoutMs: 30_000, DeadlineMs: 60_000}
		if _, err := p.Collect(t.Context(), request, func(stream []byte) (err error) {
			batches, err = rows.Decode(d, "", stream)
			return err
		}); err != nil || len(batches) == 0 {
			t.Fatalf("%s gave no rows: %v", d.Name, err)
		}
		v := &batches[0].Vectors[d.Index(measured[d.Name])]
		if v.IsNull(0) || v.Float(0) < 0 || strings.HasSuffix(v.Name, "percent") && v.Float(0) > 100 {
			t.Errorf("%s.%s = %s", d.Name, v.Name, v.Format(0))
		}
	}
}

func show[T any](values ...*T) string {
	var shown []string
	for _, value := range values {
		if value == nil {
			shown = append(shown, "NULL")
		} else {
			shown = append(shown, fmt.Sprint(*value))
		}
	}
	return strings.Join(shown, " ")
}

func TestCPUShares(t *testing.T) {
	before := cpuTimes{user: 100, system: 100, idle: 100, iowait: 100, steal: 100}
	for want, after := range map[string]cpuTimes{
		"45 30 10":       {user: 130, system: 110, idle: 150, iowait: 105, steal: 105},
		"50 50 0":        {user: 110, system: 100, idle: 110, iowait: 95, steal: 100},
		"NULL NULL NULL": before,
	} {
		if row := cpuShares(before, after); show(row.CPUPercent, row.UserPercent, row.SystemPercent) != want {
			t.Errorf("%+v gave %s, want %s", after, show(row.CPUPercent, row.UserPercent, row.SystemPercent), want)
		}
	}
}

func TestSpansJoinUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reading := 0
		s := sampler[int]{read: func(context.Context) (int, error) { reading++; return reading, nil }}
		for _, want := range []string{"1 2 0.5 <nil>", "2 3 10 <nil>"} {
			if got := fmt.Sprint(s.next(t.Context())); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			time.Sleep(10 * time.Second)
		}
	})
}

func TestRateOfANewOrResetInterfaceIsUnknown(t *testing.T) {
	before := interfaces{"eth0": {BytesSent: 100}, "reset": {BytesSent: 900}}
	got := traffic(before, interfaces{"eth0": {BytesSent: 150}, "new": {BytesSent: 7}, "reset": {BytesSent: 5}}, 10)
	if rates := show(got[0].SentBytesPerSecond, got[1].SentBytesPerSecond, got[2].SentBytesPerSecond); rates != "5 NULL NULL" {
		t.Errorf("rates = %s", rates)
	}
}

func TestDisksOfAContainerWithAHungMount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		revived := make(chan struct{})
		d := disks{
			list: func() ([]disk.PartitionStat, error) {
				return []disk.PartitionStat{
					{Mountpoint: "/", Fstype: "overlay", Device: "overlay"},
					{Mountpoint: "/proc", Fstype: "proc"},
					{Mountpoint: "/dev/shm", Fstype: "tmpfs"},
					{Mountpoint: "/var/lib/docker/merged", Fstype: "overlay"},
					{Mountpoint: "/nfs", Fstype: "autofs"},
					{Mountpoint: "/nfs", Fstype: "nfs4", Device: "files:/export"},
					{Mountpoint: "/data/again", Fstype: "ext4", Device: "/dev/sda1"},
					{Mountpoint: "/data", Fstype: "ext4", Device: "/dev/sda1"},
					{Mountpoint: "/private", Fstype: "fuse"},
				}, nil
			},
			measure: func(mountPoint string) (*disk.UsageStat, error) {
				switch mountPoint {
				case "/private":
					return nil, fs.ErrPermission
				case "/nfs":
					asked.Add(1)
					<-revived
				}
				return &disk.UsageStat{Total: 105, Used: 25, Free: 75}, nil
			},
		}
		expect := func(want ...string) {
			t.Helper()
			var got []string
			found, err := d.read(t.Context(), time.Second, func(format string, args ...any) { got = append(got, fmt.Sprintf(format, args...)) })
			for _, row := range found {
				got = append(got, row.MountPoint+" "+show(row.UsedPercent, row.InodesUsedPercent))
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v\nwant %q", got, err, want)
			}
		}
		for range 5 {
			expect("the size of /nfs is unknown: the file system does not answer; check its mount", "/ 25 NULL", "/nfs NULL NULL", "/data 25 NULL")
		}
		if asked.Load() != 1 {
			t.Errorf("%d calls wait on the hung mount, want 1", asked.Load())
		}
		close(revived)
		expect("/ 25 NULL", "/nfs 25 NULL", "/data 25 NULL")
	})
}
