SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
SET LOCK_TIMEOUT 1000;

-- The two waits are those of sessions that never end: the cluster's health check and a live event viewer.
SELECT /* tidemark:query_snapshots */
       r.session_id, r.request_id, CAST(DB_NAME(r.database_id) AS nvarchar(128)) AS database_name, r.status, r.command,
       TODATETIMEOFFSET(r.start_time, DATEPART(TZOFFSET, SYSDATETIMEOFFSET())) AS start_time,
       CASE WHEN r.total_elapsed_time >= 0 THEN r.total_elapsed_time END AS elapsed_ms, r.cpu_time AS cpu_time_ms,
       r.wait_type, r.wait_time AS wait_time_ms, NULLIF(r.wait_resource, N'') AS wait_resource, NULLIF(r.blocking_session_id, 0) AS blocking_session_id,
       r.logical_reads, r.reads AS physical_reads, r.writes, CAST(r.granted_query_memory AS bigint) * 8 AS granted_memory_kb, t.tempdb_kb,
       r.dop, r.open_transaction_count, CAST(r.percent_complete AS float) AS percent_complete, s.login_name, s.host_name, s.program_name,
       r.sql_handle, r.plan_handle, r.statement_start_offset, r.statement_end_offset, r.query_hash AS raw_query_hash, r.query_plan_hash AS raw_plan_hash
FROM sys.dm_exec_requests AS r
JOIN sys.dm_exec_sessions AS s ON s.session_id = r.session_id
LEFT JOIN (
    SELECT u.session_id, u.request_id,
           SUM(u.user_objects_alloc_page_count - u.user_objects_dealloc_page_count
               + u.internal_objects_alloc_page_count - u.internal_objects_dealloc_page_count) * 8 AS tempdb_kb
    FROM sys.dm_db_task_space_usage AS u
    GROUP BY u.session_id, u.request_id
) AS t ON t.session_id = r.session_id AND t.request_id = r.request_id
WHERE s.is_user_process = 1 AND r.session_id <> @@SPID AND (@every_database = 1 OR r.database_id = DB_ID())
  AND r.last_wait_type NOT IN (N'SP_SERVER_DIAGNOSTICS_SLEEP', N'XE_LIVE_TARGET_TVF');
