-- The statements that took the most time or, by name, the most cpu, executions or reads.
-- reads: query_stats, tidemark_texts (or its rollup)
WITH totals AS (
    SELECT text_hash, database_name, sum(execution_count_delta)::float8 AS executions, sum(duration_us_delta)::float8 / 1000 AS total_time_ms,
        sum(cpu_time_us_delta)::float8 / 1000 AS cpu_ms, sum(logical_reads_delta)::float8 AS logical_reads,
        sum(physical_reads_delta)::float8 AS physical_reads, sum(row_count_delta)::float8 AS rows, sum(spills_delta)::float8 AS spilled_pages
    FROM query_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1, 2 HAVING sum(execution_count_delta) > 0
), ranked AS (
    SELECT *, 100 * total_time_ms / nullif(sum(total_time_ms) OVER (), 0) AS time_share_percent,
        CASE @name WHEN 'cpu' THEN cpu_ms WHEN 'executions' THEN executions WHEN 'reads' THEN logical_reads ELSE total_time_ms END AS weight
    FROM totals
    ORDER BY weight DESC NULLS LAST, text_hash, database_name LIMIT 200
)
SELECT text_hash::text AS id, left(t.body, 4000) AS query_text, database_name, total_time_ms, time_share_percent, executions,
    total_time_ms / executions AS mean_time_ms, cpu_ms, logical_reads, physical_reads, rows, spilled_pages
FROM ranked
LEFT JOIN tidemark_texts t ON t.server_id = @server AND t.table_name = 'query_stats' AND t.column_name = 'query_text' AND t.hash = text_hash
ORDER BY weight DESC NULLS LAST, text_hash, database_name
