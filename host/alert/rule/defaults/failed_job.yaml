name: failed_job
description: An Agent job has failed.
collector: job_history
unit: failures
warning: 1
window: 1h
repeat: true
query: |
  -- A failure counts from when it was collected, since its own time is local. A first run brings all of history,
  -- so it must also have ended within a day, and near the server's newest outcome unless it is its job's last.
  WITH outcomes AS (
      SELECT *, run_datetime + run_duration_seconds * INTERVAL '1 second' AS ended FROM recent WHERE step_id = 0
  ), placed AS (
      SELECT *, max(ended) OVER (PARTITION BY server_id) AS newest, max(ended) OVER (PARTITION BY server_id, job_id) AS jobs_newest FROM outcomes
  )
  SELECT server_id, coalesce(job_name, job_id) AS subject, count(*) AS value, bool_or(collection_time = run_time) AS ongoing,
         (array_agg(message ORDER BY ended DESC))[1] AS detail
  FROM placed JOIN runs USING (server_id)
  WHERE run_status = 0 AND ended > CAST(collection_time AS timestamp) - INTERVAL '1 day'
    AND (ended = jobs_newest OR ended > newest - (run_time - since))
  GROUP BY server_id, coalesce(job_name, job_id)
