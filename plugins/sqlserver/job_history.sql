-- Ids above the identity's current value are from before a reseed, and must not hold the numeric mark up.
DECLARE @current_id bigint = COALESCE(IDENT_CURRENT(N'msdb.dbo.sysjobhistory'), 2147483647);

-- A row is written when its step ends but stamped with the start, so the id finds what the stamp would miss.
SELECT /* tidemark:job_history */
       h.instance_id, h.job_id, j.name AS job_name, c.name AS category_name, h.step_id, h.step_name,
       h.run_status, h.run_date, h.run_time, h.run_duration, h.retries_attempted,
       h.sql_message_id, h.sql_severity, h.message
FROM msdb.dbo.sysjobhistory AS h
LEFT JOIN msdb.dbo.sysjobs AS j ON j.job_id = h.job_id
LEFT JOIN msdb.dbo.syscategories AS c ON c.category_id = j.category_id
WHERE h.instance_id BETWEEN @since_id AND @current_id
   OR CAST(h.run_date AS bigint) * 1000000 + h.run_time >= @since_packed
ORDER BY h.instance_id;
