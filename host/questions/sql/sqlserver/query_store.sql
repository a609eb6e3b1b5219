-- The statements that took the most time by Query Store, in its intervals that had executions in the range.
-- reads: query_store_stats
WITH totals AS (
    SELECT database_name, query_id, sum(execution_count)::float8 AS executions, sum(execution_count * avg_duration_us) / 1000 AS total_time_ms,
        sum(execution_count * avg_cpu_time_us) / 1000 AS cpu_ms, sum(execution_count * avg_logical_reads) AS logical_reads,
        coalesce(sum(execution_count) FILTER (WHERE execution_type <> 0), 0)::float8 AS unfinished, max(max_duration_us)::float8 / 1000 AS longest_ms,
        min(plan_id) <> max(plan_id) AS several_plans, bool_or(is_forced_plan) AS forced_plan, max(collection_time) AS collected
    FROM query_store_stats
    -- A row is collected after its last execution, by a clock that may differ.
    WHERE server_id = @server AND collection_time >= @from - interval '1 hour' AND last_execution_time >= @from AND first_execution_time < @to
    GROUP BY 1, 2 HAVING sum(execution_count) > 0
), ranked AS (
    SELECT *, 100 * total_time_ms / nullif(sum(total_time_ms) OVER (), 0) AS time_share_percent FROM totals
    ORDER BY total_time_ms DESC NULLS LAST, database_name, query_id LIMIT 200
), texts AS (
    SELECT database_name, query_id, max(left(query_text, 4000)) AS query_text
    FROM ranked JOIN query_store_stats USING (database_name, query_id)
    WHERE server_id = @server AND collection_time >= @from - interval '1 hour' AND collection_time = collected
    GROUP BY 1, 2
)
SELECT query_id::text AS query_id, query_text, database_name, total_time_ms, time_share_percent, executions, total_time_ms / executions AS mean_time_ms,
    longest_ms, cpu_ms, logical_reads, unfinished, several_plans, forced_plan
FROM ranked LEFT JOIN texts USING (database_name, query_id)
ORDER BY total_time_ms DESC NULLS LAST, database_name, ranked.query_id
