-- The average number of tasks in each of the largest waits.
-- reads: wait_stats (or its rollup)
WITH points AS (
    SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
        wait_type, sum(wait_time_ms_delta)::float8 AS wait_ms, max(interval_seconds) AS seconds
    FROM wait_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND wait_time_ms_delta > 0
    GROUP BY 1, 2
), largest AS (
    SELECT wait_type FROM points GROUP BY 1 ORDER BY sum(wait_ms) DESC, wait_type LIMIT 7
)
-- The first reading after an outage covers more than its bucket.
SELECT time, coalesce(largest.wait_type, 'other') AS series, sum(wait_ms / 1000 / greatest(@bucket, seconds)) AS value
FROM points LEFT JOIN largest ON largest.wait_type = points.wait_type
GROUP BY 1, 2 ORDER BY 1, 2
