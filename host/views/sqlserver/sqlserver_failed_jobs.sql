-- Each run of an Agent job that failed, with the last step that failed in it and that step's message.
-- reads: job_history
WITH runs AS (
    -- A job's outcome is written after its steps, and starts no later than they do.
    SELECT server_id, job_id, job_name, category_name, instance_id, run_datetime, run_duration_seconds, message, collection_time
    FROM job_history
    WHERE step_id = 0 AND run_status = 0
), causes AS (
    SELECT r.*, s.step_id, s.step_name, s.message AS step_message,
           row_number() OVER (PARTITION BY r.server_id, r.job_id, r.instance_id, r.run_datetime ORDER BY s.instance_id DESC) AS recency
    FROM runs AS r
    LEFT JOIN job_history AS s
        ON s.server_id = r.server_id AND s.job_id = r.job_id AND s.step_id > 0 AND s.run_status = 0
       AND s.instance_id < r.instance_id AND s.run_datetime >= r.run_datetime
)
SELECT servers.name AS server, c.run_datetime, c.job_name, c.category_name, c.run_duration_seconds, c.step_id AS failed_step_id,
       c.step_name AS failed_step_name, coalesce(c.step_message, c.message) AS message, c.collection_time, c.job_id, c.server_id
FROM causes AS c
JOIN servers ON servers.server_id = c.server_id
WHERE c.recency = 1
