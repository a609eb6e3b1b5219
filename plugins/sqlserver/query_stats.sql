SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- last_execution_time is a start, so how long that execution ran counts too. If the clock has gone back, every row is read.
SELECT /* tidemark:query_stats */
       CAST(DB_NAME(a.database_id) AS nvarchar(128)) AS database_name,
       s.sql_handle, s.statement_start_offset, s.statement_end_offset, s.query_hash AS raw_query_hash, s.query_plan_hash AS raw_plan_hash,
       s.plan_handle, s.execution_count, s.total_worker_time AS cpu_time_us, s.total_elapsed_time AS duration_us,
       s.total_logical_reads AS logical_reads, s.total_physical_reads AS physical_reads, s.total_logical_writes AS logical_writes,
       s.total_spills AS spills, s.max_worker_time AS max_cpu_time_us, s.max_elapsed_time AS max_duration_us,
       s.last_execution_time, s.last_elapsed_time AS last_duration_us, s.creation_time AS counted_since,
       s.total_rows AS row_count, s.total_grant_kb AS grant_kb, s.total_used_grant_kb AS used_grant_kb, s.max_dop
FROM sys.dm_exec_query_stats AS s
OUTER APPLY (SELECT TRY_CAST(p.value AS int) AS database_id FROM sys.dm_exec_plan_attributes(s.plan_handle) AS p WHERE p.attribute = N'dbid') AS a
WHERE s.execution_count > 0
  AND (DATEDIFF_BIG(SECOND, s.last_execution_time, @since) <= s.last_elapsed_time / 1000000 OR SYSDATETIME() < @since);
