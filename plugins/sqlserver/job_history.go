package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed job_history.sql
var jobHistorySQL string

type jobStep struct {
	InstanceID         int64               `doc:"The row's id in msdb."`
	JobID              string              `doc:"The job's id."`
	JobName            sql.Null[string]    `doc:"Its name. NULL if it has been deleted."`
	CategoryName       sql.Null[string]    `doc:"Its category."`
	StepID             int64               `doc:"The step, or 0 for the job's outcome."`
	StepName           string              `doc:"The step's name."`
	RunStatus          int64               `doc:"0 failed, 1 succeeded, 2 retry, 3 canceled, 4 in progress."`
	RunStatusDesc      sql.Null[string]    `doc:"The same in words."`
	RunDatetime        sql.Null[time.Time] `tidemark:",timestamp" doc:"When it started, on the server's wall clock."`
	RunDurationSeconds int64               `unit:"s" doc:"How long it ran."`
	RetriesAttempted   int64               `unit:"retries" doc:"Retries so far."`
	SQLMessageID       int64               `doc:"The number of the error that it raised, or 0."`
	SQLSeverity        int64               `doc:"That error's severity."`
	Message            sql.Null[string]    `doc:"The Agent's message."`

	// Packed decimal, as msdb keeps them: yyyymmdd, hhmmss, and hhmmss with any number of hours.
	RunDate, RunTime, RunDuration int64 `tidemark:"-"`
}

var jobHistory = builtin[jobStep]{
	Declaration: sdk.Declaration{
		Name: "job_history", Description: "The outcome of each SQL Server Agent job and step.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Retention: 365 * 24 * time.Hour, Key: []string{"instance_id", "job_id", "step_id"},
		Watermark: sdk.Watermark{Column: "run_datetime", NumericTwin: "instance_id", Cacheable: true},
		Requires: schemas.Requires{
			Grants: []string{"SELECT ON msdb.dbo.sysjobhistory", "SELECT ON msdb.dbo.sysjobs", "SELECT ON msdb.dbo.syscategories"}, NotOn: notOnAzure,
		},
	},
	statements: statement("job_history", jobHistorySQL),
	try: func(ctx context.Context, s server) error {
		return queryJobHistory(ctx, s, math.MaxInt64, math.MaxInt64, ignore)
	},
	collect: collectJobHistory,
}

func queryJobHistory(ctx context.Context, s server, sinceID, sincePacked int64, read func(*mssql.Rows) error) error {
	return s.Query(ctx, jobHistorySQL, read, sql.Named("since_id", sinceID), sql.Named("since_packed", sincePacked))
}

const packedLayout = "20060102150405"

// jobIdentity tells a row from another that has its instance_id.
type jobIdentity struct {
	InstanceID int64  `json:"instance_id"`
	Rest       string `json:"rest"`
}

func (j jobStep) identity() jobIdentity {
	return jobIdentity{j.InstanceID, fmt.Sprint(j.JobID, " ", j.StepID, j.RunDate, j.RunTime)}
}

func collectJobHistory(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[jobStep]) error {
	var sincePacked int64 // 0 takes in the rows that have no valid date too
	if !run.Since.IsZero() {
		sincePacked, _ = strconv.ParseInt(run.Since.Format(packedLayout), 10, 64) // all digits
	}
	marked, highest, reused := loadState[jobIdentity](run), jobStep{}, false
	atMark := marked.InstanceID == run.SinceID
	err := queryJobHistory(ctx, s, run.SinceID, sincePacked, func(result *mssql.Rows) error {
		return mssql.Each(result, func(step jobStep) error {
			// Another row under the mark's id means that the ids fell and have already caught up. Leaving out
			// the rows from there on shows the host the fall, and its next run takes every id.
			if reused = reused || atMark && step.InstanceID == marked.InstanceID && step.identity() != marked; reused {
				return nil
			}
			highest = step
			return rows.Add(step.unpacked())
		})
	})
	if err != nil {
		return err
	}
	return saveState(run, highest.identity())
}

var runStatuses = map[int64]string{0: "failed", 1: "succeeded", 2: "retry", 3: "canceled", 4: "in progress"}

func (j jobStep) unpacked() jobStep {
	started, err := time.Parse(packedLayout, strconv.FormatInt(j.RunDate*1e6+j.RunTime, 10))
	j.RunDatetime = sql.Null[time.Time]{V: started, Valid: err == nil && j.RunTime >= 0 && j.RunTime < 1e6}
	j.RunDurationSeconds = j.RunDuration/10000*3600 + j.RunDuration/100%100*60 + j.RunDuration%100
	j.RunStatusDesc.V, j.RunStatusDesc.Valid = runStatuses[j.RunStatus]
	j.Message.V = mssql.Mask(j.Message.V)
	return j
}
