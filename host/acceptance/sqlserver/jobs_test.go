package sqlserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
)

const jobs = "job_history"

func job(id int64, name string, start time.Time) func(*sim.State) {
	return func(s *sim.State) { s.Jobs = append(s.Jobs, sim.JobStep{InstanceID: id, Job: name, Start: start}) }
}

// history adds n rows of a job from an id on, a minute apart.
func history(id int64, name string, start time.Time, n int) func(*sim.State) {
	return func(s *sim.State) {
		for i := range n {
			job(id+int64(i), name, start.Add(minutes(i)))(s)
		}
	}
}

func noJobs(s *sim.State) { s.Jobs = nil }

const countJobs = "SELECT job_name, count(*) FROM job_history GROUP BY 1 ORDER BY 1"

func TestFortyThreeServersReadTheStoreOnceEachInTwelveRuns(t *testing.T) {
	const servers, runs = 43, 12
	onEachStore(t, jobs, func(w world) {
		config := "servers:\n"
		for i := range servers {
			config += fmt.Sprintf("  - {name: db%d, url: %q, collectors: [job_history]}\n", i, w.server.URL())
		}
		w.Configure("%s", config)
		for run := range runs {
			w.at(afterNoon(5*run+1), job(int64(run+1), "backup", afterNoon(5*run)))
			w.lands(servers)
			counts, cold := w.Spy.Take(), 0
			if run == 0 {
				cold = servers
			}
			if counts[hosttest.ReadCheckpoints] != cold || counts[hosttest.ReadMaxima] != cold || counts[hosttest.ReadMaximaEach]+counts[hosttest.LookUp] > 0 {
				w.Fatalf("run %d: the store saw %v, want %d reads of each kind and no look-up", run+1, counts, cold)
			}
		}
		w.Expect("SELECT count(*), count(DISTINCT server_id), count(DISTINCT instance_id) FROM job_history", "516|43|12")
	})
}

func TestALongJobLandsWithItsOldStart(t *testing.T) {
	onEachStore(t, jobs, func(w world) {
		w.at(afterNoon(5), history(1, "log backup", noon, 5))
		w.lands(5)
		w.at(afterNoon(10), func(s *sim.State) {
			s.Jobs = append(s.Jobs, sim.JobStep{
				InstanceID: 6, Job: "rebuild", Start: noon.AddDate(0, 0, -9), Duration: 216*time.Hour + 7*time.Minute + 5*time.Second,
				Failed: true, Message: "Cannot run ALTER LOGIN app WITH PASSWORD = 'hunter2'",
			})
		})
		w.lands(1)
		w.lands(0)
		w.Expect("SELECT run_datetime, run_duration_seconds, run_status_desc, length(job_id), message FROM job_history WHERE instance_id = 6",
			"2026-06-01T12:00:00|778025|failed|36|Cannot run ALTER LOGIN app WITH PASSWORD = ***")
	})
}

func TestAnIdentityReseedLosesNoJob(t *testing.T) {
	for name, reseed := range map[string]func(*sim.State){
		"of an emptied table":      noJobs,
		"under the rows that stay": func(s *sim.State) { s.Jobs, s.JobIdentity = s.Jobs[50:], 3 },
		"whose ids have caught up": func(s *sim.State) {
			noJobs(s)
			job(100, "new", afterNoon(8))(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, jobs, func(w world) {
				w.at(noon, history(1, "old", afterNoon(-100), 100))
				w.lands(100)
				w.at(afterNoon(10), reseed, job(1, "long", afterNoon(-300)), job(2, "new", afterNoon(5)), func(s *sim.State) {
					if s.Jobs[0].Job != "new" {
						job(3, "new", afterNoon(8))(s)
					}
				})
				said := false
				for range 4 {
					said = strings.Contains(w.TryCollect()[0].Message, "reseed") || said
				}
				if w.Expect(countJobs, "long|1", "new|2", "old|100"); !said {
					w.Error("no run reported the reseed")
				}
			})
		})
	}
}

func TestAFailbackRepeatsNoJob(t *testing.T) {
	onEachStore(t, jobs, func(w world) {
		var nodeA []sim.JobStep
		w.at(noon, history(501, "on A", afterNoon(-20), 20))
		w.lands(20)

		w.at(afterNoon(10), func(s *sim.State) { nodeA, s.Jobs = slices.Clone(s.Jobs), nil }, history(1, "on B", afterNoon(1), 5))
		w.ends(schemas.OK, false, "reseed")
		w.lands(0)

		w.at(afterNoon(20), func(s *sim.State) { s.Jobs = nodeA }, history(521, "on A", afterNoon(15), 2))
		if run := w.TryCollect()[0]; run.RowsRead != 22 || run.RowsStored != 2 {
			w.Fatalf("got %+v, want 22 rows read and 2 stored", run)
		}
		w.lands(0)
		w.Expect(countJobs, "on A|22", "on B|5")
	})
}

func TestJobsOfTheRepeatedHourLand(t *testing.T) {
	onEachStore(t, jobs, func(w world) {
		for n := range 8 {
			start := fallBack.Add(minutes(20 * (n - 3)))
			w.at(start.Add(time.Minute), job(int64(n+1), "backup", start))
			w.lands(1)
		}
		w.Expect("SELECT count(*), count(DISTINCT run_datetime) FROM job_history", "8|5")
	})
}
