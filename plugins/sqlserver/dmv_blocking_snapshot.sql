SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
SET LOCK_TIMEOUT 1000;

-- A blocker that sleeps in an open transaction has no request, so its connection gives its last batch.
-- Blockers -2 and -3 are an orphaned and a deferred transaction; below that the owner is merely unknown.
SELECT /* tidemark:dmv_blocking_snapshot */
       w.session_id AS blocked_session_id, w.exec_context_id AS blocked_ecid, w.blocking_session_id, w.blocking_exec_context_id AS blocking_ecid,
       CAST(DB_NAME(COALESCE(r.database_id, s.database_id)) AS nvarchar(128)) AS database_name,
       w.wait_type, w.wait_duration_ms AS wait_time_ms, COALESCE(NULLIF(r.wait_resource, N''), w.resource_description) AS wait_resource,
       s.login_name AS blocked_login_name, s.host_name AS blocked_host_name, s.program_name AS blocked_program_name,
       b.login_name AS blocking_login_name, b.host_name AS blocking_host_name, b.program_name AS blocking_program_name,
       b.status AS blocking_status, b.open_transaction_count AS blocking_open_transactions,
       r.sql_handle AS blocked_handle, r.statement_start_offset AS blocked_start, r.statement_end_offset AS blocked_end,
       CAST(COALESCE(br.sql_handle, bc.most_recent_sql_handle) AS varbinary(64)) AS blocking_handle,
       br.statement_start_offset AS blocking_start, br.statement_end_offset AS blocking_end
FROM sys.dm_os_waiting_tasks AS w
JOIN sys.dm_exec_sessions AS s ON s.session_id = w.session_id
LEFT JOIN sys.dm_exec_sessions AS b ON b.session_id = w.blocking_session_id
OUTER APPLY (
    SELECT TOP (1) q.database_id, q.wait_resource, q.sql_handle, q.statement_start_offset, q.statement_end_offset
    FROM sys.dm_exec_requests AS q WHERE q.session_id = w.session_id ORDER BY q.wait_time DESC
) AS r
OUTER APPLY (
    SELECT TOP (1) q.sql_handle, q.statement_start_offset, q.statement_end_offset
    FROM sys.dm_exec_requests AS q WHERE q.session_id = w.blocking_session_id ORDER BY q.start_time
) AS br
OUTER APPLY (
    SELECT TOP (1) c.most_recent_sql_handle
    FROM sys.dm_exec_connections AS c WHERE c.session_id = w.blocking_session_id ORDER BY c.last_read DESC
) AS bc
WHERE w.blocking_session_id >= -3 AND w.blocking_session_id NOT IN (0, w.session_id)
  AND (@every_database = 1 OR COALESCE(r.database_id, s.database_id) = DB_ID());
