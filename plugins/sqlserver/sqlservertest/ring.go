package sqlservertest

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// CPUSample is a record of the scheduler monitor's ring, or on Azure a row of sys.dm_db_resource_stats.
type CPUSample struct {
	At              time.Time
	SQLServer, Idle int64 // percent
	// Record, if set, is the XML in their place.
	Record string
}

// MemoryEvent is a record of the resource monitor's ring.
type MemoryEvent struct {
	ID           int64
	At           time.Time
	Notification string
}

func (s *State) tick(t time.Time) int64 {
	return t.UnixMilli() - s.Started.Add(-time.Minute).UnixMilli()
}

func answerTicks(x exchange) error {
	now := x.now()
	x.result("now datetimeoffset", "ticks bigint", "start_time datetime", "start_ticks bigint")
	x.Row(now, x.tick(now.Add(x.Drift)), datetime(x.Started, x.Zone), x.tick(x.Started))
	return nil
}

// answerRingBuffer returns the newest record first, as a server does.
func answerRingBuffer(x exchange) error {
	x.result("tick bigint", "record nvarchar")
	ringType := param[string](x, "ring_buffer_type")
	record := func(id int64, at time.Time, body string) {
		if tick := x.tick(at); tick >= param[int64](x, "from_tick") {
			x.Row(tick, fmt.Sprintf(`<Record id = "%d" type ="%s" time ="%d">%s</Record>`, id, ringType, tick, body))
		}
	}
	switch ringType {
	case "RING_BUFFER_SCHEDULER_MONITOR":
		for i, s := range slices.Backward(x.CPU) {
			if s.Record == "" {
				s.Record = fmt.Sprintf("<SchedulerMonitorEvent><SystemHealth><ProcessUtilization>%d</ProcessUtilization>"+
					"<SystemIdle>%d</SystemIdle></SystemHealth></SchedulerMonitorEvent>", s.SQLServer, s.Idle)
			}
			record(int64(i), s.At, s.Record)
		}
	case "RING_BUFFER_RESOURCE_MONITOR":
		for _, e := range slices.Backward(x.Memory) {
			record(e.ID, e.At, "<ResourceMonitor><Notification>"+e.Notification+"</Notification><IndicatorsProcess>2</IndicatorsProcess>"+
				"<IndicatorsSystem>0</IndicatorsSystem><NodeId>0</NodeId></ResourceMonitor>"+
				"<MemoryRecord><AvailablePhysicalMemory>524288</AvailablePhysicalMemory></MemoryRecord>")
		}
	}
	return nil
}

func offsetMinutes(t time.Time) int {
	_, offset := t.Zone()
	return offset / 60
}

// answerZoneOffsets knows the server's zone, and a neighbour that has today's offset all year.
func answerZoneOffsets(x exchange) error {
	now, earlier := param[time.Time](x, "now"), param[time.Time](x, "earlier")
	zones := []*time.Location{x.Zone}
	if !strings.Contains(x.request.SQL, "CURRENT_TIMEZONE_ID()") {
		zones = append(zones, now.Location())
	}
	zones = slices.DeleteFunc(zones, func(zone *time.Location) bool {
		return offsetMinutes(now.In(zone)) != offsetMinutes(now) || offsetMinutes(earlier.In(zone)) != offsetMinutes(earlier)
	})
	x.result("quarter_start datetimeoffset", "least_minutes int", "most_minutes int")
	for n := 0; n < 32 && len(zones) > 0; n++ {
		at := param[time.Time](x, "first").Add(time.Duration(n) * 15 * time.Minute)
		a, b := offsetMinutes(at.In(zones[0])), offsetMinutes(at.In(zones[len(zones)-1]))
		x.Row(at, min(a, b), max(a, b))
	}
	return nil
}

func answerAzureCPU(x exchange) error {
	x.result("end_time datetime", "cpu_percent float")
	for _, s := range slices.Backward(x.CPU) {
		if at := datetime(s.At, time.UTC); x.Unfiltered || !at.Before(param[time.Time](x, "last_sample_time")) {
			x.Row(at, float64(s.SQLServer))
		}
	}
	return nil
}
