package sqlserver_test

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

const (
	cpu        = "cpu_utilization"
	countCPU   = "SELECT count(*), count(DISTINCT sample_time), count(DISTINCT sample_time_utc) FROM cpu_utilization_stats"
	cpuHistory = "sample_time,sqlserver_cpu_utilization\n"
)

// samples adds one a minute.
func samples(first time.Time, n int) func(*sim.State) {
	return func(s *sim.State) {
		for i := range n {
			s.CPU = append(s.CPU, sim.CPUSample{At: first.Add(minutes(i)), SQLServer: 20, Idle: 70})
		}
	}
}

func (w world) frameIs(want watermark.Frame) {
	w.Helper()
	if got := w.Stream("db1", w.collector).Frame; got != want {
		w.Fatalf("the frame is %q, want %q", got, want)
	}
}

func (w world) rewind(to string) {
	w.Helper()
	if _, err := w.Host().Rewind(w.Context(), service.RewindRequest{StreamRequest: service.StreamRequest{Server: "db1", Collector: w.collector}, To: to}); err != nil {
		w.Fatal(err)
	}
}

func TestFallBackUnderAUTCMarkLandsTheWholeRepeatedHour(t *testing.T) {
	onEachStore(t, cpu, func(w world) {
		w.at(fallBack.Add(minutes(60)), samples(fallBack.Add(minutes(-2)), 62))
		w.Import("db1", cpu, "sample_time,sample_time_utc\n2026-11-01T01:58:00,2026-11-01T05:58:00Z\n2026-11-01T01:59:00,2026-11-01T05:59:00Z\n")
		if run := w.TryCollect()[0]; run.RowsRead != 62 || run.RowsStored != 60 {
			w.Fatalf("got %+v, want 62 rows read and 60 stored", run)
		}
		w.frameIs(watermark.UTC)
		w.lands(0)
		w.Expect(countCPU, "62|60|62")
		w.Expect("SELECT min(sample_time), max(sample_time), min(sample_time_utc), max(sample_time_utc) FROM cpu_utilization_stats WHERE sqlserver_cpu_utilization = 20",
			"2026-11-01T01:00:00|2026-11-01T01:59:00|2026-11-01T06:00:00Z|2026-11-01T06:59:00Z")
	})
}

func TestFallBackControlUnderALocalMarkLandsNothing(t *testing.T) {
	onEachStore(t, cpu, func(w world) {
		w.at(fallBack.Add(minutes(60)), samples(fallBack.Add(minutes(-2)), 62))
		w.Import("db1", cpu, cpuHistory+"2026-11-01T01:58:00,20\n2026-11-01T01:59:00,20\n")
		if run := w.TryCollect()[0]; run.RowsRead != 62 || run.RowsStored != 0 {
			w.Fatalf("got %+v, want 62 rows read and none stored", run)
		}
		w.frameIs(watermark.Local)
		w.Expect(countCPU, "2|2|0")
	})
}

func TestSamplesFromBeforeAClockChangeKeepTheirOwnWallClock(t *testing.T) {
	springForward := time.Date(2027, time.March, 14, 7, 0, 0, 0, time.UTC)
	autumn := []string{"2026-11-01T01:58:00", "2026-11-01T01:59:00", "2026-11-01T01:00:00"}
	for name, c := range map[string]struct {
		version         string
		started, change time.Time
		runsBefore      bool
		want            []string
		says            string
	}{
		"by the zone's name":    {"16.0.1", noon.AddDate(-1, 0, 0), fallBack, false, autumn, ""},
		"by the server's start": {"15.0.1", noon, fallBack, false, autumn, ""},
		"by the last run":       {"13.0.1", noon.AddDate(-1, 0, 0), springForward, true, []string{"2027-03-14T01:58:00", "2027-03-14T01:59:00", "2027-03-14T03:00:00"}, ""},
		"or the run says so": {"13.0.1", noon.AddDate(-1, 0, 0), fallBack, false,
			[]string{"2026-11-01T00:58:00", "2026-11-01T00:59:00", "2026-11-01T01:00:00"}, "does not name its time zone"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, cpu, func(w world) {
				w.at(c.change.Add(-90*time.Second), samples(c.change.Add(minutes(-2)), 1), func(s *sim.State) { s.Version, s.Started = c.version, c.started })
				if c.runsBefore {
					w.lands(1)
				}
				w.at(c.change.Add(time.Second), samples(c.change.Add(minutes(-1)), 2))
				w.ends(schemas.OK, false, c.says)
				w.at(c.change.Add(time.Minute))
				w.lands(0)
				w.Expect("SELECT sample_time FROM cpu_utilization_stats ORDER BY sample_time_utc", c.want...)
			})
		})
	}
}

func TestUpgradeDayOverImportedRows(t *testing.T) {
	// With drift, the sample of 12:10 is computed as just after the stored 12:10.
	for _, drift := range []time.Duration{0, -40 * time.Millisecond} {
		t.Run(fmt.Sprint("drift ", drift), func(t *testing.T) {
			onEachStore(t, cpu, func(w world) {
				w.at(afterNoon(13).Add(-time.Second), samples(noon, 13), func(s *sim.State) { s.Drift = drift })
				history := cpuHistory
				for minute := range 11 {
					history += fmt.Sprintf("2026-06-10T12:%02d:00,20\n", minute)
				}
				w.Import("db1", cpu, history)

				const withTwins = "SELECT date_trunc('second', sample_time) FROM cpu_utilization_stats WHERE sample_time_utc IS NOT NULL ORDER BY 1"
				w.lands(2)
				w.askedIn(watermark.Local)
				w.Expect(withTwins, "2026-06-10T12:11:00", "2026-06-10T12:12:00")

				w.at(afterNoon(15), samples(afterNoon(13), 2))
				w.lands(2)
				w.askedIn(watermark.UTC)
				w.Expect("SELECT count(*), count(DISTINCT date_trunc('minute', sample_time)) FROM cpu_utilization_stats", "15|15")
			})
		})
	}
}

// askedIn checks the frame that the last run began in.
func (w world) askedIn(want watermark.Frame) {
	w.Helper()
	if got := w.Stream("db1", w.collector).Report.Frame; got != want {
		w.Fatalf("the run asked in the frame %q, want %q", got, want)
	}
}

func TestAzureAsksTheSameInEitherFrameAndDoesNotFilter(t *testing.T) {
	var asked []*tdstest.Request
	for frame, history := range map[watermark.Frame]string{
		watermark.Local: cpuHistory + "2026-06-10T16:05:00,20\n",
		watermark.UTC:   "sample_time,sample_time_utc\n2026-06-10T16:05:00,2026-06-10T16:05:00Z\n",
	} {
		t.Run(string(frame), func(t *testing.T) {
			onEachStore(t, cpu, func(w world) {
				w.at(afterNoon(8), samples(noon, 8), func(s *sim.State) { s.Azure, s.Zone, s.Unfiltered = true, time.UTC, true })
				w.Import("db1", cpu, history)
				if run := w.TryCollect()[0]; run.RowsRead != 8 {
					w.Fatalf("got %+v, want all 8 rows that the server sent", run)
				}
				w.askedIn(frame)
				w.Expect("SELECT sample_time, sample_time_utc, sqlserver_cpu_utilization, other_process_cpu_utilization FROM cpu_utilization_stats "+
					"WHERE sample_time > '2026-06-10 16:05:00' ORDER BY 1",
					"2026-06-10T16:06:00|2026-06-10T16:06:00Z|20|", "2026-06-10T16:07:00|2026-06-10T16:07:00Z|20|")
				asked = append(asked, w.server.Requests("cpu_utilization_azure")...)
			})
		})
	}
	want := tdstest.Param{Type: "datetime2(7)", Value: afterNoon(3).UTC()}
	for _, request := range asked {
		if request.SQL != asked[0].SQL || !maps.Equal(request.Params, asked[0].Params) || request.Params["last_sample_time"] != want {
			t.Errorf("got %v, want the text of the first request and %v", request, want)
		}
	}
}

func TestDriftGivesNoSampleASecondStamp(t *testing.T) {
	onEachStore(t, cpu, func(w world) {
		// Each step drifts as a server does in hours, so that some start a new stretch and some do not.
		step := func(n int) {
			w.at(afterNoon(n).Add(time.Second), samples(afterNoon(n), 1), func(s *sim.State) { s.Drift -= 400 * time.Millisecond; s.Now = s.Now.Add(minutes(1) / 2) })
		}
		for n := range 8 {
			step(n)
			w.lands(1)
		}
		step(8)
		w.Spy.FailOnce(hosttest.Commit, errors.New("the disk is full"))
		w.TryCollect()
		step(9)
		w.Spy.FailOnce(hosttest.Committed, errors.New("the answer was lost"))
		w.TryCollect()
		step(10)
		w.Restart()
		w.lands(1)
		w.rewind("2026-06-10T15:00:00Z")
		if run := w.TryCollect()[0]; run.RowsRead != 11 || run.RowsStored != 0 {
			w.Fatalf("after the rewind: got %+v, want 11 rows read and none stored", run)
		}
		w.Expect("SELECT count(*), count(DISTINCT date_trunc('minute', sample_time)) FROM cpu_utilization_stats", "11|11")
	})
}

func TestARestartedServerCountsItsTicksAfresh(t *testing.T) {
	onEachStore(t, cpu, func(w world) {
		w.at(afterNoon(5), samples(noon, 5))
		w.lands(5)
		w.at(afterNoon(10), func(s *sim.State) { s.CPU, s.Started = nil, afterNoon(6) }, samples(afterNoon(7), 3))
		w.server.CutConnections()
		w.lands(3)
		w.lands(0)
		w.Expect("SELECT max(sample_time) FROM cpu_utilization_stats", "2026-06-10T12:09:00")
	})
}

func TestIncompleteSamplesAreSkippedAndLinuxIdleZeroIsUnknown(t *testing.T) {
	onEachStore(t, cpu, func(w world) {
		w.at(afterNoon(5), func(s *sim.State) {
			s.Linux, s.CPU = true, []sim.CPUSample{
				{At: noon, SQLServer: 20, Idle: 70}, {At: afterNoon(1), SQLServer: 30, Idle: 0},
				{At: afterNoon(2), Record: "<SchedulerMonitorEvent/>"}, {At: afterNoon(3), Record: "<Broken>"},
			}
		})
		w.ends(schemas.OK, false, "12:03:00-04:00 was skipped")
		w.Expect("SELECT sqlserver_cpu_utilization, other_process_cpu_utilization FROM cpu_utilization_stats ORDER BY 1", "20|10", "30|")
	})
}

func TestMemoryPressureEventsLandOnceThoughTicksDrift(t *testing.T) {
	onEachStore(t, "memory_pressure_events", func(w world) {
		w.at(afterNoon(1), func(s *sim.State) {
			s.Started = noon.AddDate(0, -3, 0) // more milliseconds ago than 32 bits hold
			s.Memory = []sim.MemoryEvent{{ID: 1, At: noon.AddDate(0, -2, 0), Notification: "RESOURCE_MEM_STEADY"}, {ID: 2, At: noon, Notification: "RESOURCE_MEMPHYSICAL_LOW"}}
		})
		w.lands(2)
		w.at(noon.AddDate(0, 0, 30), func(s *sim.State) { s.Drift = -minutes(3) })
		w.lands(0)
		w.server.Update(func(s *sim.State) {
			s.Memory = append(s.Memory, sim.MemoryEvent{ID: 3, At: noon, Notification: "RESOURCE_MEMVIRTUAL_LOW"})
		})
		w.lands(1)
		w.Expect("SELECT record_id, sample_time, notification, indicators_process, available_physical_kb FROM memory_pressure_events ORDER BY 1",
			"1|2026-04-10T16:00:00Z|RESOURCE_MEM_STEADY|2|524288", "2|2026-06-10T16:00:00Z|RESOURCE_MEMPHYSICAL_LOW|2|524288", "3|2026-06-10T16:00:00Z|RESOURCE_MEMVIRTUAL_LOW|2|524288")
	})
}
