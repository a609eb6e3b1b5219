-- What tasks waited for most.
-- reads: wait_stats (or its rollup)
WITH totals AS (
    SELECT wait_type, sum(wait_time_ms_delta)::float8 AS waited, sum(waiting_tasks_count_delta)::float8 AS waits, sum(signal_wait_time_ms_delta)::float8 AS signal
    FROM wait_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND wait_time_ms_delta > 0
    GROUP BY 1
)
SELECT wait_type AS wait, waited AS wait_time_ms, 100 * waited / sum(waited) OVER () AS share_percent,
    waits, waited / nullif(waits, 0) AS mean_wait_ms, 100 * signal / waited AS signal_percent
FROM totals
ORDER BY 2 DESC, 1
