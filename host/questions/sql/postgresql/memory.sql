-- The share of block requests that shared buffers met.
-- reads: pg_database_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    100 * sum(blks_hit_delta)::float8 / nullif(sum(blks_hit_delta + blks_read_delta)::float8, 0) AS hit_percent
FROM pg_database_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
