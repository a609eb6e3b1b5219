-- How often the statement with this id ran, and how long a run took.
-- reads: query_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, sum(execution_count_delta)::float8 AS executions,
    sum(duration_us_delta)::float8 / 1000 / sum(execution_count_delta)::float8 AS mean_time_ms,
    sum(cpu_time_us_delta)::float8 / 1000 / sum(execution_count_delta)::float8 AS mean_cpu_ms
FROM query_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND text_hash = @id
GROUP BY 1 HAVING sum(execution_count_delta) > 0 ORDER BY 1
