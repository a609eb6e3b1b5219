-- How often the statement with this id ran, and how long a run took.
-- reads: pg_statement_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(calls_delta)::float8 AS executions, sum(total_exec_time_delta) / sum(calls_delta)::float8 AS mean_time_ms
FROM pg_statement_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND query_id = @id AND toplevel
GROUP BY 1 HAVING sum(calls_delta) > 0 ORDER BY 1
