-- Deadlocks as the server counts them, whether or not its log can be read.
-- reads: pg_database_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(deadlocks_delta)::float8 AS deadlocks
FROM pg_database_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
