-- How long a page stays in the buffer pool.
-- reads: memory_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    avg(page_life_expectancy_s)::float8 AS page_life_expectancy_seconds
FROM memory_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
