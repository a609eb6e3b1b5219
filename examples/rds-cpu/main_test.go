package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

// TestMain lets the test binary be the plugin. The AWS SDK then only ever runs in a process with the mock's environment.
func TestMain(m *testing.M) {
	if sdk.Hosted() {
		main()
	}
	os.Exit(m.Run())
}

func TestConformance(t *testing.T) {
	m := newMock(t)
	plugintest.Run(t, plugintest.Config{
		Command: client.Command{Path: os.Args[0], Env: m.env(staticCredentials...)},
		Servers: []plugintest.Server{{URL: "postgres://monitor@orders.invalid/app", Secret: "unused-s3cret", Options: m.options()}},
		Feeds:   map[string]plugintest.Feed{"rds_cpu": m.feed},
	})
}

// result is one run: each row's values without its time, joined by spaces.
type result struct {
	rows, warnings []string
}

func runOnce(t *testing.T, env []string, options string, mark time.Time) (result, error) {
	t.Helper()
	plugin, err := client.Start(t.Context(), client.Command{Path: os.Args[0], Env: env})
	if err != nil {
		t.Fatal(err)
	}
	defer plugin.Close()
	var r result
	if err := plugin.Configure(t.Context(), &protocol.ConfigureRequest{Handle: "orders", Engine: schemas.PostgreSQL, OptionsJson: options}); err != nil {
		return r, err
	}
	request := &protocol.CollectRequest{
		Handle: "orders", Collector: "rds_cpu", Frame: protocol.Frame_FRAME_UTC,
		Mark: new(mark.UnixMicro()), Since: new(mark.UnixMicro()), TimeoutMs: 60_000, DeadlineMs: 60_000,
	}
	trailer, err := plugin.Collect(t.Context(), request, func(stream []byte) error {
		batches, err := rows.Decode(plugin.Collectors[0], "", stream)
		for _, batch := range batches {
			for row := range batch.Len() {
				var values []string
				for _, column := range batch.Vectors[1:] {
					values = append(values, column.Format(row))
				}
				r.rows = append(r.rows, strings.Join(values, " "))
			}
		}
		return err
	})
	r.warnings = trailer.GetWarnings()
	return r, err
}

func anHourAgo() time.Time { return time.Now().Add(-time.Hour).Truncate(time.Minute) }

func TestFiguresBecomeColumns(t *testing.T) {
	m, start := newMock(t), anHourAgo()
	first, second, third := start.Unix(), start.Unix()+60, start.Unix()+120
	m.change(func() {
		m.points = map[string]map[int64]any{
			"os.cpuUtilization.total.avg":               {first: 40.5, second: nil, third: 0},
			"os.cpuUtilization.user.avg":                {first: 30, second: 9},
			"os.cpuUtilization.system.avg":              {first: 6},
			"os.cpuUtilization.wait.avg":                {first: 3},
			"os.cpuUtilization.steal.avg":               {first: 1.5},
			"os.general.serverlessDatabaseCapacity.avg": {first: 4},
			"os.general.maxConfiguredAcu.avg":           {first: 12},
		}
	})
	for serverless, capacity := range map[bool]string{true: "4 12", false: "NULL NULL"} {
		m.change(func() { m.serverless = serverless })
		got, err := runOnce(t, m.env(staticCredentials...), m.options(), start)
		if want := []string{"40.5 30 6 3 1.5 " + capacity, "0 NULL NULL NULL NULL NULL NULL"}; err != nil || !slices.Equal(got.rows, want) {
			t.Errorf("serverless %t: got %q, %v; want %q", serverless, got.rows, err, want)
		}
	}
}

func TestALongOutageReadsWhatIsLeftAndSaysSo(t *testing.T) {
	m, newest := newMock(t), anHourAgo()
	var events []plugintest.Event
	const minutes = 6 * 24 * 60
	for i := range minutes {
		events = append(events, plugintest.Event{At: newest.Add(-time.Duration(i) * time.Minute)})
	}
	_ = m.feed(events)
	got, err := runOnce(t, m.env(staticCredentials...), m.options(), time.Now().AddDate(0, 0, -10))
	if err != nil || len(got.rows) != minutes || len(got.warnings) != 1 || !strings.Contains(got.warnings[0], "too old") {
		t.Errorf("got %d rows, warnings %q, %v; want %d rows and a warning", len(got.rows), got.warnings, err, minutes)
	}
}

func TestErrorsHaveAClassAndAFix(t *testing.T) {
	m := newMock(t)
	wrong := func(right, wrong string) string { return strings.Replace(m.options(), right, wrong, 1) }
	for _, c := range []struct {
		options, refusal string
		class            schemas.Class
		want             string
	}{
		{`{"databases": ["app"]}`, "", sdk.NotApplicable, "no `rds`"},
		{wrong("db-TEST", "orders"), "", sdk.Data, "DbiResourceId"},
		{wrong("eu-west-1", "Ireland"), "", sdk.Data, "options.rds.region"},
		{wrong("db-TEST", "db-OTHER"), "", sdk.Data, "Performance Insights is on"},
		{m.options(), `{"__type": "com.amazon.coral.service#AccessDeniedException", "Message": "denied"}`, sdk.Permission, "pi:GetResourceMetrics"},
		{m.options(), `{"__type": "InvalidSignatureException", "message": "mismatch\nx-amz-security-token:s3cret"}`, sdk.Permission, "mismatch; check"},
		{m.options(), `{"__type": "ThrottlingException", "message": "Rate exceeded"}`, sdk.Unreachable, "Rate exceeded"},
	} {
		m.change(func() { m.refusal = c.refusal })
		if _, err := runOnce(t, m.env(staticCredentials...), c.options, anHourAgo()); schemas.ClassOf(err) != c.class || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %s %v; want %s with %q", schemas.ClassOf(err), err, c.class, c.want)
		}
	}
}

// The mock stands in for the metadata service here, and fails the test if it is asked.
func TestInstanceMetadataIsOffByDefault(t *testing.T) {
	m := newMock(t)
	if _, err := runOnce(t, m.env(), m.options(), anHourAgo()); schemas.ClassOf(err) != sdk.Permission || !strings.Contains(err.Error(), "instance_role") {
		t.Errorf("got %v; want a permission error that names instance_role", err)
	}
}

func TestEndpointNames(t *testing.T) {
	for o, want := range map[options]string{
		{Region: "eu-west-1", Endpoint: "https://pi.invalid"}: "https://pi.invalid",
		{Region: "eu-west-1", Endpoint: "http://pi.invalid"}:  "",
		{Region: "eu-west-1.invalid/"}:                        "",
	} {
		if got, err := o.endpoint(); got != want || (err != nil) != (want == "") {
			t.Errorf("%+v: got %q, %v; want %q", o, got, err, want)
		}
	}
}
