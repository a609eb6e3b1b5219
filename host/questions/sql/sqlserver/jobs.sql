-- Agent jobs that started in the range or the day before it, and their failed steps. Start times are the server's own.
-- reads: job_history, server_properties
WITH clock AS (
    SELECT coalesce((
        SELECT utc_offset_minutes FROM server_properties WHERE server_id = @server ORDER BY abs(date_part('epoch', collection_time) - date_part('epoch', @to)) LIMIT 1
    ), 0) * interval '1 minute' AS ahead
)
SELECT run_datetime AS started_in_server_time, job_name AS job, CASE WHEN step_id > 0 THEN step_name END AS step, run_status_desc AS outcome,
    run_duration_seconds AS duration_seconds, message
FROM job_history
WHERE server_id = @server AND (step_id = 0 OR run_status = 0)
    AND run_datetime >= (SELECT (@from AT TIME ZONE 'UTC') + ahead - interval '1 day' FROM clock)
    AND run_datetime < (SELECT (@to AT TIME ZONE 'UTC') + ahead FROM clock)
ORDER BY run_datetime DESC, instance_id DESC
