SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- Looking a name up in a database that cannot be read would fail the statement. 32767 is the resource database.
SELECT /* tidemark:procedure_stats */
       CAST(DB_NAME(m.database_id) AS nvarchar(128)) AS database_name, m.object_id, m.type_desc AS object_type,
       CASE WHEN HAS_DBACCESS(DB_NAME(m.database_id)) = 1 THEN OBJECT_SCHEMA_NAME(m.object_id, m.database_id) END AS schema_name,
       CASE WHEN HAS_DBACCESS(DB_NAME(m.database_id)) = 1 THEN OBJECT_NAME(m.object_id, m.database_id) END AS object_name,
       m.plan_handle, m.execution_count, m.total_worker_time AS cpu_time_us, m.total_elapsed_time AS duration_us,
       m.total_logical_reads AS logical_reads, m.total_physical_reads AS physical_reads, m.total_logical_writes AS logical_writes,
       m.spills, m.max_worker_time AS max_cpu_time_us, m.max_elapsed_time AS max_duration_us,
       m.last_execution_time, m.last_elapsed_time AS last_duration_us, m.cached_time AS counted_since
FROM (
    SELECT s.database_id, s.object_id, s.type_desc, s.plan_handle, s.cached_time, s.last_execution_time, s.execution_count,
           s.total_worker_time, s.max_worker_time, s.total_elapsed_time, s.max_elapsed_time, s.last_elapsed_time,
           s.total_logical_reads, s.total_physical_reads, s.total_logical_writes, s.total_spills AS spills
    FROM sys.dm_exec_procedure_stats AS s
    UNION ALL
    SELECT s.database_id, s.object_id, s.type_desc, s.plan_handle, s.cached_time, s.last_execution_time, s.execution_count,
           s.total_worker_time, s.max_worker_time, s.total_elapsed_time, s.max_elapsed_time, s.last_elapsed_time,
           s.total_logical_reads, s.total_physical_reads, s.total_logical_writes, s.total_spills AS spills
    FROM sys.dm_exec_trigger_stats AS s
    UNION ALL
    SELECT s.database_id, s.object_id, s.type_desc, s.plan_handle, s.cached_time, s.last_execution_time, s.execution_count,
           s.total_worker_time, s.max_worker_time, s.total_elapsed_time, s.max_elapsed_time, s.last_elapsed_time,
           s.total_logical_reads, s.total_physical_reads, s.total_logical_writes, CAST(NULL AS bigint) AS spills
    FROM sys.dm_exec_function_stats AS s
) AS m
WHERE m.execution_count > 0 AND m.database_id <> 32767
  AND (DATEDIFF_BIG(SECOND, m.last_execution_time, @since) <= m.last_elapsed_time / 1000000 OR SYSDATETIME() < @since);
