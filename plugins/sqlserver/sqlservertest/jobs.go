package sqlservertest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// JobStep is a row of msdb.dbo.sysjobhistory.
type JobStep struct {
	InstanceID, StepID int64
	Job, Message       string
	Start              time.Time
	Duration           time.Duration
	Failed             bool
}

func answerJobHistory(x exchange) error {
	x.result("instance_id int", "job_id uniqueidentifier", "job_name nvarchar(128)", "category_name nvarchar(128)", "step_id int", "step_name nvarchar(128)",
		"run_status int", "run_date int", "run_time int", "run_duration int", "retries_attempted int", "sql_message_id int", "sql_severity int", "message nvarchar(4000)")
	for _, j := range slices.SortedStableFunc(slices.Values(x.Jobs), func(a, b JobStep) int { return cmp.Compare(a.InstanceID, b.InstanceID) }) {
		packed, _ := strconv.ParseInt(j.Start.In(x.Zone).Format("20060102150405"), 10, 64) // all digits
		byID := j.InstanceID >= param[int64](x, "since_id") && j.InstanceID <= cmp.Or(x.JobIdentity, j.InstanceID)
		if !byID && packed < param[int64](x, "since_packed") {
			continue
		}
		seconds, status := int64(j.Duration.Seconds()), 1
		if j.Failed {
			status = 0
		}
		x.Row(j.InstanceID, fmt.Sprintf("%.16x", sha256.Sum256([]byte(j.Job))), j.Job, "Database Maintenance", j.StepID, "(Job outcome)",
			status, packed/1e6, packed%1e6, seconds/3600*10000+seconds/60%60*100+seconds%60, 0, 0, 0, j.Message)
	}
	return nil
}
