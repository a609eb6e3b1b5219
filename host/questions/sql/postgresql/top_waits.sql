-- What sessions waited for most, estimated from samples. CPU is a session that was not waiting.
-- reads: pg_wait_sampling (or its rollup)
SELECT CASE wait_event_type WHEN 'CPU' THEN 'CPU' ELSE wait_event_type || ':' || wait_event END AS wait,
    sum(wait_ms_delta) AS wait_time_ms, 100 * sum(wait_ms_delta) / sum(sum(wait_ms_delta)) OVER () AS share_percent
FROM pg_wait_sampling
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND wait_ms_delta > 0
GROUP BY 1 ORDER BY 2 DESC, 1
