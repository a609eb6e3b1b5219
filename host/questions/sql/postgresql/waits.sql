-- The average number of sessions in each of the largest waits. CPU is a session that was not waiting.
-- reads: pg_wait_sampling (or its rollup)
WITH readings AS (
    SELECT floor(date_part('epoch', collection_time) / @bucket) AS bucket, collection_time, interval_seconds, wait_ms_delta::float8 AS wait_ms,
        CASE wait_event_type WHEN 'CPU' THEN 'CPU' ELSE wait_event_type || ':' || wait_event END AS wait
    FROM pg_wait_sampling
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND wait_ms_delta > 0
), covered AS (
    -- The range may cut a bucket short. Its runs cover more after an outage, or where a late one joins the next.
    SELECT bucket, greatest(sum(seconds), least((bucket + 1) * @bucket, date_part('epoch', @to)) - greatest(bucket * @bucket, date_part('epoch', @from))) AS runs_seconds
    FROM (SELECT bucket, min(interval_seconds) AS seconds FROM readings GROUP BY bucket, collection_time) AS runs GROUP BY 1
), points AS (
    SELECT bucket, wait, sum(wait_ms) AS wait_ms, max(interval_seconds) AS seconds FROM readings GROUP BY 1, 2
), largest AS (
    SELECT wait FROM points GROUP BY 1 ORDER BY sum(wait_ms) DESC, wait LIMIT 7
)
SELECT to_timestamp(bucket * @bucket) AS time, coalesce(largest.wait, 'other') AS series, sum(wait_ms / 1000 / greatest(runs_seconds, seconds)) AS value
FROM points JOIN covered USING (bucket) LEFT JOIN largest ON largest.wait = points.wait
GROUP BY 1, 2 ORDER BY 1, 2
