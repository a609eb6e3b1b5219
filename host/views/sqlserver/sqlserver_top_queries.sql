-- Each hour's statements with their text, ranked by CPU, by reads and by duration. Those that differ only in constants count as one.
-- reads: query_stats
SELECT servers.name AS server, q.hour,
       rank() OVER (PARTITION BY servers.name, q.hour ORDER BY q.cpu_ms DESC) AS cpu_rank,
       rank() OVER (PARTITION BY servers.name, q.hour ORDER BY q.logical_reads DESC) AS reads_rank,
       rank() OVER (PARTITION BY servers.name, q.hour ORDER BY q.duration_ms DESC) AS duration_rank,
       q.database_name, q.executions, q.cpu_ms, q.duration_ms, q.duration_ms / q.executions AS mean_ms, q.logical_reads, q.physical_reads,
       q.plans, q.query_hash, texts.body AS query_text, q.text_hash, q.server_id
FROM (
    SELECT server_id, date_trunc('hour', collection_time) AS hour, database_name, text_hash, min(query_hash) AS query_hash,
           CAST(sum(execution_count_delta) AS bigint) AS executions,
           CAST(sum(cpu_time_us_delta) AS float8) / 1000 AS cpu_ms, CAST(sum(duration_us_delta) AS float8) / 1000 AS duration_ms,
           CAST(sum(logical_reads_delta) AS bigint) AS logical_reads, CAST(sum(physical_reads_delta) AS bigint) AS physical_reads,
           count(DISTINCT plan_hash) AS plans
    FROM query_stats
    WHERE execution_count_delta > 0
    GROUP BY 1, 2, 3, 4
) AS q
JOIN servers ON servers.server_id = q.server_id
LEFT JOIN tidemark_texts AS texts
    ON texts.server_id = q.server_id AND texts.table_name = 'query_stats' AND texts.column_name = 'query_text' AND texts.hash = q.text_hash
