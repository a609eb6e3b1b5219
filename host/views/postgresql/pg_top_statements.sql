-- Each hour's top-level statements with their text, ranked by execution time.
-- reads: pg_statement_stats
SELECT servers.name AS server, s.hour,
       rank() OVER (PARTITION BY servers.name, s.hour ORDER BY s.total_ms DESC) AS rank,
       s.database_name, s.calls, s.total_ms, s.total_ms / s.calls AS mean_ms, s.rows,
       s.shared_blks_hit, s.shared_blks_read, s.temp_blks_written, s.wal_bytes, s.query_id, texts.body AS query_text, s.server_id
FROM (
    SELECT server_id, date_trunc('hour', collection_time) AS hour, database_name, query_id,
           CAST(sum(calls_delta) AS bigint) AS calls, sum(total_exec_time_delta) AS total_ms, CAST(sum(rows_delta) AS bigint) AS rows,
           CAST(sum(shared_blks_hit_delta) AS bigint) AS shared_blks_hit, CAST(sum(shared_blks_read_delta) AS bigint) AS shared_blks_read,
           CAST(sum(temp_blks_written_delta) AS bigint) AS temp_blks_written, CAST(sum(wal_bytes_delta) AS bigint) AS wal_bytes
    FROM pg_statement_stats
    WHERE toplevel AND calls_delta > 0
    GROUP BY 1, 2, 3, 4
) AS s
JOIN servers ON servers.server_id = s.server_id
LEFT JOIN tidemark_texts AS texts
    ON texts.server_id = s.server_id AND texts.table_name = 'pg_statement_stats' AND texts.column_name = 'query_text' AND texts.hash = s.query_id
