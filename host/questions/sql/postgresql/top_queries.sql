-- The statements that took the most time or, by name, the most executions, reads or temp.
-- reads: pg_statement_stats, tidemark_texts (or its rollup)
WITH totals AS (
    SELECT query_id, database_name, sum(calls_delta)::float8 AS executions, sum(total_exec_time_delta) AS total_time_ms,
        sum(rows_delta)::float8 AS rows, sum(shared_blks_hit_delta + shared_blks_read_delta)::float8 AS blocks_used,
        sum(shared_blks_read_delta)::float8 AS blocks_read, sum(temp_blks_written_delta)::float8 AS temp_blocks, sum(wal_bytes_delta)::float8 AS wal_bytes
    FROM pg_statement_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND toplevel
    GROUP BY 1, 2 HAVING sum(calls_delta) > 0
), ranked AS (
    SELECT *, 100 * total_time_ms / nullif(sum(total_time_ms) OVER (), 0) AS time_share_percent,
        CASE @name WHEN 'executions' THEN executions WHEN 'reads' THEN blocks_read WHEN 'temp' THEN temp_blocks ELSE total_time_ms END AS weight
    FROM totals
    ORDER BY weight DESC NULLS LAST, query_id, database_name LIMIT 200
)
SELECT query_id::text AS id, left(t.body, 4000) AS query_text, database_name, total_time_ms, time_share_percent, executions,
    total_time_ms / executions AS mean_time_ms, rows, blocks_used, blocks_read, temp_blocks, wal_bytes
FROM ranked
LEFT JOIN tidemark_texts t ON t.server_id = @server AND t.table_name = 'pg_statement_stats' AND t.column_name = 'query_text' AND t.hash = query_id
ORDER BY weight DESC NULLS LAST, query_id, database_name
