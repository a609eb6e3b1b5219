name: long_running_job
description: An Agent job is taking much longer than it usually does.
collector: running_jobs
unit: times its average
warning: 3
values: {least_minutes: 1}
query: |
  SELECT server_id, job_name AS subject, 1.0 * duration_seconds / avg_duration_seconds AS value,
         concat('It has run for ', CAST(duration_seconds / 60.0 AS decimal(18, 1)), ' minutes.') AS detail
  FROM latest JOIN runs USING (server_id)
  WHERE avg_duration_seconds > 0 AND duration_seconds >= least_minutes * 60
