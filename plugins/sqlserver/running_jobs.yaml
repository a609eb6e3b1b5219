name: running_jobs
description: The SQL Server Agent jobs that are running, with how long they usually take.
engine: sqlserver
kind: snapshot
interval: 5m
retention: 7d
requires:
  not_on: [azuredb, rds]
  grants: [SELECT ON msdb.dbo.sysjobactivity, SELECT ON msdb.dbo.syssessions, SELECT ON msdb.dbo.sysjobs, SELECT ON msdb.dbo.sysjobhistory]
columns:
  - {name: job_id, type: text, description: The job.}
  - {name: job_name, type: text, description: Its name.}
  - {name: start_time, type: timestamp, description: "When this run started, by the server's wall clock."}
  - {name: duration_seconds, type: int64, unit: s, description: "How long it has run, by that clock."}
  - {name: last_executed_step_id, type: int64, description: The last step that it finished.}
  - {name: avg_duration_seconds, type: float64, unit: s, description: "The mean of its successful runs in the Agent's history. NULL if there are none."}
  - {name: max_duration_seconds, type: int64, unit: s, description: The longest of those runs.}
  - {name: successful_run_count, type: int64, unit: runs, description: How many those are.}
key: [job_id]
query: |
  -- A job that was running when the Agent stopped never gets a stop date, so only the newest Agent session counts.
  -- A duration is packed as hhmmss, with any number of hours.
  SELECT /* tidemark:running_jobs */
         a.job_id, j.name AS job_name, a.start_execution_date AS start_time,
         DATEDIFF(second, a.start_execution_date, GETDATE()) AS duration_seconds, a.last_executed_step_id,
         h.avg_duration_seconds, h.max_duration_seconds, h.successful_run_count
  FROM msdb.dbo.sysjobactivity AS a
  JOIN msdb.dbo.sysjobs AS j ON j.job_id = a.job_id
  CROSS APPLY (SELECT AVG(CAST(r.seconds AS float)) AS avg_duration_seconds, MAX(r.seconds) AS max_duration_seconds, COUNT(*) AS successful_run_count
               FROM (SELECT o.run_duration / 10000 * 3600 + o.run_duration / 100 % 100 * 60 + o.run_duration % 100 AS seconds
                     FROM msdb.dbo.sysjobhistory AS o
                     WHERE o.job_id = a.job_id AND o.step_id = 0 AND o.run_status = 1 AND o.run_duration >= 0) AS r) AS h
  WHERE a.session_id = (SELECT MAX(s.session_id) FROM msdb.dbo.syssessions AS s)
    AND a.start_execution_date IS NOT NULL AND a.stop_execution_date IS NULL;
