-- The memory that SQL Server wants and has, and the buffer pool's part of it.
-- reads: memory_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    1024 * avg(buffer_pool_kb)::float8 AS buffer_pool_bytes,
    1024 * avg(total_server_kb)::float8 AS total_bytes,
    1024 * avg(target_server_kb)::float8 AS target_bytes
FROM memory_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
