-- The plans that the statement with this id ran with, newest first.
-- reads: query_stats, tidemark_texts (or its rollup)
WITH plans AS (
    SELECT plan_hash, max(collection_time) AS last_seen, sum(execution_count_delta)::float8 AS executions, sum(duration_us_delta)::float8 / 1000 AS total_ms
    FROM query_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND text_hash = @id
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5
)
SELECT plan_hash::text AS plan_id, last_seen, executions, total_ms / nullif(executions, 0) AS mean_time_ms, t.body AS plan
FROM plans
LEFT JOIN tidemark_texts t ON t.server_id = @server AND t.table_name = 'query_stats' AND t.column_name = 'query_plan' AND t.hash = plan_hash
ORDER BY last_seen DESC, plan_hash
