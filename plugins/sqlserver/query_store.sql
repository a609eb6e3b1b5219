SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- An interval's flushed and in-memory parts are separate rows. They are added up
-- before @since is applied, or a part alone would replace the whole.
SELECT /* tidemark:query_store */
       p.query_id, s.plan_id, s.runtime_stats_interval_id, s.execution_type, s.replica_group_id,
       s.interval_start, s.interval_end, s.first_execution_time, s.last_execution_time, s.execution_count,
       s.min_duration_us, s.avg_duration_us, s.max_duration_us,
       s.min_cpu_time_us, s.avg_cpu_time_us, s.max_cpu_time_us,
       s.min_logical_reads, s.avg_logical_reads, s.max_logical_reads,
       s.min_logical_writes, s.avg_logical_writes, s.max_logical_writes,
       s.min_physical_reads, s.avg_physical_reads, s.max_physical_reads,
       s.min_memory_pages, s.avg_memory_pages, s.max_memory_pages,
       s.avg_rows, s.max_dop, p.is_forced_plan, p.force_failure_count,
       CONVERT(varchar(18), q.query_hash, 1) AS query_hash,
       CONVERT(varchar(18), p.query_plan_hash, 1) AS query_plan_hash,
       t.query_sql_text AS query_text
FROM (
    SELECT r.plan_id, r.runtime_stats_interval_id, r.execution_type, r.replica_group_id,
           i.start_time AS interval_start, i.end_time AS interval_end,
           MIN(r.first_execution_time) AS first_execution_time, MAX(r.last_execution_time) AS last_execution_time,
           SUM(r.count_executions) AS execution_count,
           MIN(r.min_duration) AS min_duration_us, MAX(r.max_duration) AS max_duration_us,
           SUM(r.avg_duration * r.count_executions) / SUM(r.count_executions) AS avg_duration_us,
           MIN(r.min_cpu_time) AS min_cpu_time_us, MAX(r.max_cpu_time) AS max_cpu_time_us,
           SUM(r.avg_cpu_time * r.count_executions) / SUM(r.count_executions) AS avg_cpu_time_us,
           MIN(r.min_logical_io_reads) AS min_logical_reads, MAX(r.max_logical_io_reads) AS max_logical_reads,
           SUM(r.avg_logical_io_reads * r.count_executions) / SUM(r.count_executions) AS avg_logical_reads,
           MIN(r.min_logical_io_writes) AS min_logical_writes, MAX(r.max_logical_io_writes) AS max_logical_writes,
           SUM(r.avg_logical_io_writes * r.count_executions) / SUM(r.count_executions) AS avg_logical_writes,
           MIN(r.min_physical_io_reads) AS min_physical_reads, MAX(r.max_physical_io_reads) AS max_physical_reads,
           SUM(r.avg_physical_io_reads * r.count_executions) / SUM(r.count_executions) AS avg_physical_reads,
           MIN(r.min_query_max_used_memory) AS min_memory_pages, MAX(r.max_query_max_used_memory) AS max_memory_pages,
           SUM(r.avg_query_max_used_memory * r.count_executions) / SUM(r.count_executions) AS avg_memory_pages,
           SUM(r.avg_rowcount * r.count_executions) / SUM(r.count_executions) AS avg_rows,
           MAX(r.max_dop) AS max_dop
    FROM sys.query_store_runtime_stats_interval AS i
    JOIN sys.query_store_runtime_stats AS r ON r.runtime_stats_interval_id = i.runtime_stats_interval_id
    WHERE DATEADD(HOUR, 1, i.end_time) >= @since AND r.count_executions > 0
    GROUP BY r.plan_id, r.runtime_stats_interval_id, r.execution_type, r.replica_group_id, i.start_time, i.end_time
    HAVING MAX(r.last_execution_time) >= @since
) AS s
JOIN sys.query_store_plan AS p ON p.plan_id = s.plan_id
JOIN sys.query_store_query AS q ON q.query_id = p.query_id
JOIN sys.query_store_query_text AS t ON t.query_text_id = q.query_text_id;
