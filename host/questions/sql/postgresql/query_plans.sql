-- The plans that auto_explain logged for the statement with this id, in the range or the day before it.
-- reads: pg_plan_capture, tidemark_texts
WITH plans AS (
    SELECT plan_hash, max(sequence_time) AS last_seen, count(*)::float8 AS executions, avg(duration_ms) AS mean_time_ms
    FROM pg_plan_capture
    WHERE server_id = @server AND sequence_time >= @from - interval '1 day' AND sequence_time < @to AND query_id = @id
    GROUP BY 1 ORDER BY 2 DESC LIMIT 5
)
SELECT plan_hash::text AS plan_id, last_seen, executions, mean_time_ms, t.body AS plan
FROM plans
LEFT JOIN tidemark_texts t ON t.server_id = @server AND t.table_name = 'pg_plan_capture' AND t.column_name = 'plan' AND t.hash = plan_hash
ORDER BY last_seen DESC
