package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/tidemark/tidemark/sdk"
)

type diskRow struct {
	MountPoint        string   `doc:"Where the file system is mounted."`
	UsedPercent       *float64 `unit:"percent" doc:"As df gives it: blocks reserved for root count as neither used nor available."`
	TotalBytes        *uint64  `unit:"bytes" doc:"Its size."`
	UsedBytes         *uint64  `unit:"bytes" doc:"Space in use."`
	AvailableBytes    *uint64  `unit:"bytes" doc:"Space that an ordinary account can still use."`
	InodesUsedPercent *float64 `unit:"percent" doc:"The share of inodes in use, where it has a fixed number."`
	FileSystem        string   `doc:"Its type, such as ext4."`
	Device            string   `doc:"What is mounted."`
}

// pseudo file systems hold no lasting data, or are always full. Asking autofs would mount things.
var pseudo = strings.Fields(`autofs binfmt_misc bpf cd9660 cgroup cgroup2 configfs debugfs devfs devpts devtmpfs efivarfs erofs
	fdescfs fuse.gvfsd-fuse fuse.lxcfs fuse.portal fuse.snapfuse fusectl hugetlbfs iso9660 mqueue nfsd nsfs nullfs overlay proc procfs
	pstore ramfs rootfs rpc_pipefs securityfs selinuxfs squashfs sysfs tmpfs tracefs`)

// disks asks each file system from a goroutine, since a dead mount blocks its caller beyond any cancel.
type disks struct {
	list    func() ([]disk.PartitionStat, error)
	measure func(mountPoint string) (*disk.UsageStat, error)

	listing   *call[[]disk.PartitionStat]
	measuring map[string]*call[*disk.UsageStat]
}

func systemDisks() disks {
	return disks{
		list: func() ([]disk.PartitionStat, error) { return disk.Partitions(true) },
		measure: func(mountPoint string) (*disk.UsageStat, error) {
			if info, err := os.Stat(mountPoint); err == nil && !info.IsDir() {
				return &disk.UsageStat{}, nil // a file that a container was lent, such as /etc/hosts
			}
			return disk.Usage(mountPoint)
		},
	}
}

func (m *machine) collectDisks(ctx context.Context, run *sdk.Run) ([]diskRow, error) {
	return m.disks.read(ctx, min(2*time.Second, run.Timeout/3), run.Warnf)
}

func (d *disks) read(ctx context.Context, patience time.Duration, warnf func(string, ...any)) (rows []diskRow, _ error) {
	d.listing = d.listing.again(d.list)
	all, err := d.listing.wait(ctx, time.Now().Add(patience))
	if err != nil && len(all) == 0 { // Windows lists the drives that it can, with an error for the rest
		return nil, fmt.Errorf("listing the file systems: %w", err)
	}
	mounts, calls := realMounts(all), map[string]*call[*disk.UsageStat]{}
	for _, mount := range mounts {
		calls[mount.Mountpoint] = d.measuring[mount.Mountpoint].again(func() (*disk.UsageStat, error) { return d.measure(mount.Mountpoint) })
	}
	d.measuring = calls

	deadline, devices := time.Now().Add(patience), map[string]bool{}
	for _, mount := range mounts {
		row := diskRow{MountPoint: mount.Mountpoint, FileSystem: mount.Fstype, Device: mount.Device}
		switch usage, err := calls[mount.Mountpoint].wait(ctx, deadline); {
		case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist), err == nil && (usage.Total == 0 || devices[mount.Device]):
			continue
		case err != nil:
			warnf("the size of %s is unknown: %v", mount.Mountpoint, err)
		default:
			devices[mount.Device] = strings.HasPrefix(mount.Device, "/dev/") // another mount of it has the same figures
			row.TotalBytes, row.UsedBytes, row.AvailableBytes = &usage.Total, &usage.Used, &usage.Free
			row.UsedPercent, row.InodesUsedPercent = percent(usage.Used, usage.Used+usage.Free), percent(usage.InodesUsed, usage.InodesTotal)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// realMounts gives the topmost mount at each point, shortest path first. A container's root counts whatever its type.
func realMounts(all []disk.PartitionStat) []disk.PartitionStat {
	byPoint := map[string]disk.PartitionStat{}
	for _, mount := range all {
		byPoint[mount.Mountpoint] = mount
	}
	maps.DeleteFunc(byPoint, func(point string, mount disk.PartitionStat) bool {
		return point != "/" && slices.Contains(pseudo, mount.Fstype)
	})
	return slices.SortedFunc(maps.Values(byPoint), func(a, b disk.PartitionStat) int {
		return cmp.Or(cmp.Compare(len(a.Mountpoint), len(b.Mountpoint)), cmp.Compare(a.Mountpoint, b.Mountpoint))
	})
}
