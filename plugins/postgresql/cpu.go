package postgresql

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

var (
	//go:embed pg_cpu_utilization.sql
	cpuSQL string
	//go:embed pg_cpu_utilization_access.sql
	cpuAccessSQL string
)

// cpuSample is a row of pg_cpu_utilization. A second writer declares the same columns, and fills those that it knows.
type cpuSample struct {
	SampleTime            time.Time `doc:"The end of the time that the sample covers."`
	CPUPercent            *float64  `unit:"percent" doc:"Busy time of all cores: user, system and stolen."`
	UserPercent           *float64  `unit:"percent" doc:"Time in programs."`
	SystemPercent         *float64  `unit:"percent" doc:"Time in the kernel and its interrupts."`
	IowaitPercent         *float64  `unit:"percent" doc:"Idle time with I/O under way."`
	StealPercent          *float64  `unit:"percent" doc:"Time that the hypervisor gave to others."`
	ServerlessCapacity    *float64  `unit:"units" doc:"Aurora Serverless capacity in use. Only a second writer fills it."`
	ServerlessMaxCapacity *float64  `unit:"units" doc:"The configured ceiling of that capacity."`
}

var cpuGrants = []sdk.Grant{
	{SQL: "GRANT pg_read_server_files TO {login}", Optional: true},
	{SQL: "GRANT EXECUTE ON FUNCTION pg_catalog.pg_read_file(text, bigint, bigint, boolean) TO {login}", Optional: true},
}

func cpuUtilization() sdk.Collector {
	c := sdk.NewCollector(sdk.Declaration{
		Name: "pg_cpu_utilization", Description: "CPU use of the server's machine, from its /proc/stat.",
		Engine: Engine.Name, Kind: sdk.Events, Interval: time.Minute,
		Key: []string{"sample_time"}, Watermark: sdk.Watermark{Column: "sample_time"}, SecondWriter: true,
	}, collectCPU)
	c.Probe = func(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
		if !probe.Thorough { // each run asks for itself, so that a new grant works at once
			return sdk.Plan{}, nil
		}
		return sdk.Plan{}, postgres.Inspect(ctx, probe, func(conn *pgx.Conn) error { return new(cpuReading).read(ctx, conn) })
	}
	c.Statements = func(string) []sdk.Statement {
		return []sdk.Statement{{Name: c.Name, SQL: cpuSQL}, {Name: c.Name + "_access", SQL: cpuAccessSQL}}
	}
	c.Grants = cpuGrants
	return c
}

// A sample covers the time since the last reading. Past the longest span that
// says little about now, so the run measures a short span of its own.
const shortestSpan, longestSpan = time.Second, 15 * time.Minute

func collectCPU(ctx context.Context, run *sdk.Run, rows *sdk.Rows[cpuSample]) (err error) {
	var last, now cpuReading
	_ = json.Unmarshal(run.State, &last) // a first run has none
	read := func() error {
		return postgres.ReadCatalog(ctx, run, func(conn *pgx.Conn) error { return now.read(ctx, conn) })
	}
	if err := read(); err != nil {
		return err
	}
	if !now.follows(last) {
		last = now
	}
	if span := now.At.Sub(last.At); span < shortestSpan {
		select {
		case <-time.After(min(shortestSpan-span, run.Timeout/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := read(); err != nil {
			return err
		}
	}
	run.SetHorizon(now.At, time.Time{}) // no open transaction can hold a sample back
	if run.State, err = json.Marshal(now); err != nil || !now.follows(last) {
		return err
	}
	return rows.Add(now.since(last))
}

// cpuReading is the clock ticks that the machine has spent in each state.
type cpuReading struct {
	At time.Time
	// Started tells one server from another behind the same address.
	Started                           time.Time
	User, System, Idle, Iowait, Steal int64
}

func (r *cpuReading) read(ctx context.Context, conn *pgx.Conn) error {
	var allowed bool
	if err := conn.QueryRow(ctx, postgres.Tagged(cpuAccessSQL)).Scan(&allowed); err != nil {
		return err
	} else if !allowed {
		return sdk.Errorf(sdk.NotApplicable, "the login may not read /proc/stat, which takes the optional grants; on Amazon RDS use the rds-cpu plugin, and elsewhere run: %s",
			strings.ReplaceAll(cpuGrants[0].SQL+"; "+cpuGrants[1].SQL, "{login}", pgx.Identifier{conn.Config().User}.Sanitize()))
	}
	var stat *string
	err := conn.QueryRow(ctx, postgres.Tagged(cpuSQL)).Scan(&r.At, &r.Started, &stat)
	switch {
	case postgres.SQLState(err) == "42501":
		return sdk.Errorf(sdk.NotApplicable, "the server may not read /proc/stat: %w", err)
	case err != nil:
		return err
	case stat == nil:
		return sdk.Errorf(sdk.NotApplicable, "the server has no /proc/stat; only Linux does")
	}
	return r.parse(*stat)
}

func (r *cpuReading) parse(stat string) error {
	var user, nice, system, irq, softirq int64 // user and nice include guest time
	if _, err := fmt.Sscanf(stat, "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &r.Idle, &r.Iowait, &irq, &softirq, &r.Steal); err != nil {
		return sdk.Errorf(sdk.NotApplicable, "the server's /proc/stat is not in Linux's format")
	}
	r.User, r.System = user+nice, system+irq+softirq
	return nil
}

// follows reports whether r continues the totals of last.
func (r *cpuReading) follows(last cpuReading) bool {
	span := r.At.Sub(last.At)
	return r.Started.Equal(last.Started) && span > 0 && span <= longestSpan && r.User >= last.User && r.System >= last.System
}

func (r *cpuReading) since(last cpuReading) cpuSample {
	user, system := r.User-last.User, r.System-last.System
	idle, iowait, steal := max(r.Idle-last.Idle, 0), max(r.Iowait-last.Iowait, 0), max(r.Steal-last.Steal, 0) // Linux may take these back
	total := user + system + idle + iowait + steal
	percent := func(ticks int64) *float64 {
		if total == 0 {
			return nil
		}
		return new(math.Round(10_000*float64(ticks)/float64(total)) / 100)
	}
	return cpuSample{
		SampleTime: r.At, CPUPercent: percent(user + system + steal),
		UserPercent: percent(user), SystemPercent: percent(system), IowaitPercent: percent(iowait), StealPercent: percent(steal),
	}
}
