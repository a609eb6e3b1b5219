-- The average number of sessions in each of the largest waits. CPU is a session that was not waiting.
-- reads: pg_wait_sampling (or its rollup)
WITH points AS (
    SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
        CASE wait_event_type WHEN 'CPU' THEN 'CPU' ELSE wait_event_type || ':' || wait_event END AS wait,
        sum(wait_ms_delta) AS wait_ms, max(interval_seconds) AS seconds
    FROM pg_wait_sampling
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND wait_ms_delta > 0
    GROUP BY 1, 2
), largest AS (
    SELECT wait FROM points GROUP BY 1 ORDER BY sum(wait_ms) DESC, wait LIMIT 7
)
-- The first reading after an outage covers more than its bucket.
SELECT time, coalesce(largest.wait, 'other') AS series, sum(wait_ms / 1000 / greatest(@bucket, seconds)) AS value
FROM points LEFT JOIN largest ON largest.wait = points.wait
GROUP BY 1, 2 ORDER BY 1, 2
