-- Checkpoints that came on time, and those that WAL volume or a command asked for.
-- reads: pg_write_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(checkpoints_timed_delta)::float8 AS timed,
    sum(checkpoints_requested_delta)::float8 AS requested
FROM pg_write_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
