package watermarks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/sdk"
)

// sample is a row of the plugin's source, which is a JSON file.
type sample struct {
	Wall  time.Time  `tidemark:",timestamp"`
	UTC   *time.Time `tidemark:"utc"`
	Value int64
	Raw   []byte `tidemark:"note,text"`
	DB    string
}

// samplesPlugin returns its whole source each time, newest first, as a ring buffer does.
func samplesPlugin(mode string) sdk.Plugin {
	if mode == "statements" {
		return statementsPlugin()
	}
	d := sdk.Declaration{Name: "t", Engine: sdk.Local, Kind: sdk.Events, Key: []string{"utc"}, Watermark: sdk.Watermark{Column: "wall", UTCTwin: "utc", Cacheable: true}}
	switch mode {
	case "version 1":
		d.Key, d.Watermark.UTCTwin = []string{"value"}, ""
	case "per database":
		d.PerDatabase, d.Watermark = "db", sdk.Watermark{Column: "utc"}
	case "exact":
		d.Watermark.Overlap = "0s"
	}
	c := sdk.NewCollector(d, func(_ context.Context, run *sdk.Run, rows *sdk.Rows[sample]) error {
		var options struct{ File string }
		var samples []sample
		err := run.Server.Options.Decode(&options)
		if content, _ := os.ReadFile(options.File); err == nil {
			err = json.Unmarshal(content, &samples)
		}
		for _, s := range slices.Backward(samples) {
			if err == nil {
				err = rows.Add(s)
			}
		}
		return err
	})
	if mode == "version 1" {
		c.Columns[1].Name, c.Columns[1].Type = "unused", schemas.Text
	}
	c.Probe = func(_ context.Context, probe *sdk.Probe) (sdk.Plan, error) {
		return sdk.Plan{FansOut: probe.Server.Name == "fans", Databases: []string{"x", "y"}}, nil
	}
	return sdk.Plugin{Version: mode, Collectors: []sdk.Collector{c}}
}

func withPlugin(t *testing.T, mode string, test func(*fixture)) {
	t.Parallel()
	hosttest.EachStore(t, func(t *testing.T, env *hosttest.Env) {
		f := &fixture{T: t, Env: env}
		f.InstallSelf("samples", mode)
		f.serve("s")
		test(f)
	})
}

func (f *fixture) serve(servers ...string) {
	config := fmt.Sprintf("defaults: {collectors: [t], options: {file: %q}}\nservers:\n", f.Dir+"/samples.json")
	for _, name := range servers {
		config += "  - {name: " + name + ", url: 'local://'}\n"
	}
	f.Configure("%s", config)
	f.Restart()
}

func (f *fixture) offer(samples ...sample) {
	encoded, _ := json.Marshal(samples)
	f.Write("samples.json", string(encoded))
}

// minutes is a sample for each minute from 12:00 New York time to a later minute.
func minutes(last int) (samples []sample) {
	for n := 0; n <= last; n++ {
		utc := time.Date(2026, 6, 1, 16, n, 0, 0, time.UTC)
		samples = append(samples, sample{Wall: utc.Add(-4 * time.Hour), UTC: &utc, Value: int64(n)})
	}
	return samples
}

func (f *fixture) expectAsked(server string, frame watermark.Frame, mark string) {
	f.Helper()
	if r := f.Stream(server, "t").Report; r.Frame != frame || r.MarkBefore != mark {
		f.Fatalf("the run started from %q in frame %q, want %q in %q", r.MarkBefore, r.Frame, mark, frame)
	}
}

func TestUpgradeDayThroughAPluginThatGainsTheTwin(t *testing.T) {
	withPlugin(t, "version 1", func(f *fixture) {
		f.offer(minutes(10)...)
		f.lands(11)

		f.InstallSelf("samples", "version 2")
		f.Restart()
		f.offer(minutes(12)...)
		f.lands(2)
		f.expectAsked("s", watermark.Local, "2026-06-01T12:10:00")
		f.Expect("SELECT wall FROM t WHERE utc IS NOT NULL ORDER BY 1", "2026-06-01T12:11:00", "2026-06-01T12:12:00")

		f.offer(minutes(14)...)
		f.lands(2)
		f.expectAsked("s", watermark.UTC, "2026-06-01T16:12:00Z")
		f.Restart()
		f.lands(0)
		f.Expect("SELECT count(*), count(DISTINCT wall) FROM t", "15|15")
	})
}

func TestPairReadIsOneStatementScopedPerServer(t *testing.T) {
	withPlugin(t, "version 2", func(f *fixture) {
		f.serve("empty", "local", "turned")
		f.offer()
		f.Import("local", "t", "wall\n2026-06-01T12:09:00\n2026-06-01T12:10:00\n")
		f.Import("turned", "t", "wall,utc\n2026-06-01T23:00:00,\n2026-06-01T12:00:00,2026-06-01T16:00:00Z\n")
		f.Spy.Take()
		f.lands(0)
		f.expectReads(reads{hosttest.ReadCheckpoints: 3, hosttest.ReadMaxima: 3})
		f.expectAsked("empty", watermark.Local, "")
		f.expectAsked("local", watermark.Local, "2026-06-01T12:10:00")
		f.expectAsked("turned", watermark.UTC, "2026-06-01T16:00:00Z")
	})
}

func TestNullTwinUnderAUTCMarkIsKeptOnce(t *testing.T) {
	withPlugin(t, "version 2", func(f *fixture) {
		samples := minutes(30)
		f.offer(samples...)
		f.lands(31)
		f.offer(append(samples, sample{Wall: samples[0].Wall.Add(-time.Hour), Value: 99})...)
		f.lands(1)
		f.expectAsked("s", watermark.UTC, "2026-06-01T16:30:00Z")
		f.lands(0)
		f.Restart()
		f.lands(0)
		f.Expect("SELECT value FROM t WHERE utc IS NULL", "99")
	})
}

func TestHundredNanosecondStampNeverPutsTheMarkAhead(t *testing.T) {
	withPlugin(t, "exact", func(f *fixture) {
		at := func(nanoseconds int) sample {
			utc := time.Date(2026, 6, 1, 16, 0, 0, nanoseconds, time.UTC)
			return sample{Wall: utc, UTC: &utc}
		}
		f.offer(at(123_456_900))
		f.lands(1)
		f.expectMark("2026-06-01T16:00:00.123456Z")
		f.offer(at(123_456_900), at(123_457_000))
		f.lands(1)
		f.Restart()
		f.lands(0)
		f.Expect("SELECT utc FROM t ORDER BY 1", "2026-06-01T16:00:00.123456Z", "2026-06-01T16:00:00.123457Z")
	})
}

func TestOnlyARunThatDoesNotFanOutMakesTheServerScopedRead(t *testing.T) {
	withPlugin(t, "per database", func(f *fixture) {
		own := minutes(0)[0]
		other := own
		own.DB, other.DB = "own", "other"
		f.offer(own, other)
		f.lands(2)
		f.expectReads(reads{hosttest.ReadCheckpoints: 1, hosttest.ReadMaxima: 1})
		f.lands(0)

		f.serve("fans")
		f.offer(own)
		f.Spy.Take()
		f.lands(2)
		f.expectReads(reads{hosttest.ReadCheckpoints: 1, hosttest.ReadMaximaEach: 1})
		f.Expect("SELECT name, db FROM t JOIN servers USING (server_id) ORDER BY 1, 2", "fans|x", "fans|y", "s|other", "s|own")
	})
}

func TestNULAndInvalidBytesBecomeReplacementCharacters(t *testing.T) {
	withPlugin(t, "version 2", func(f *fixture) {
		samples := minutes(2)
		samples[0].Raw, samples[1].Raw, samples[2].Raw = []byte("a\x00b"), []byte("c\xffd"), []byte("é")
		f.offer(samples...)
		f.lands(3)
		f.Expect("SELECT note FROM t ORDER BY value", "a\uFFFDb", "c\uFFFDd", "é")
	})
}

func TestCensusOfTheBuiltIns(t *testing.T) {
	t.Parallel()
	var census []schemas.CensusEntry
	if err := json.Unmarshal([]byte(hosttest.New(t, nil).MustRun("census", "--format", "json")), &census); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range census {
		if e.UTCTwin != "" && e.Collector != "cpu_utilization" {
			t.Errorf("%s has a UTC twin too", e.Collector)
		}
		if e.WatermarkColumn != "" {
			got = append(got, fmt.Sprintf("%s %s: %s, utc %q, number %q, database %q, cached %t, shared %t",
				e.Collector, e.Table, e.WatermarkColumn, e.UTCTwin, e.NumericTwin, e.PerDatabase, e.Cacheable, e.SecondWriter))
		}
	}
	want := []string{
		`cpu_utilization cpu_utilization_stats: sample_time, utc "sample_time_utc", number "", database "", cached true, shared false`,
		`default_trace_events default_trace_events: event_time, utc "", number "event_sequence", database "", cached true, shared false`,
		`job_history job_history: run_datetime, utc "", number "instance_id", database "", cached true, shared false`,
		`memory_pressure_events memory_pressure_events: sample_time, utc "", number "", database "", cached true, shared false`,
		`pg_cpu_utilization pg_cpu_utilization: sample_time, utc "", number "", database "", cached false, shared true`,
		`query_store query_store_stats: last_execution_time, utc "", number "", database "database_name", cached false, shared false`,
		`system_health_events system_health_events: event_time, utc "", number "", database "", cached true, shared false`,
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("want\n%s\namong\n%s", line, strings.Join(got, "\n"))
		}
	}
}
