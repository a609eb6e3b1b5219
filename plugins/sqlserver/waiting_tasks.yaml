name: waiting_tasks
description: The tasks of user sessions that are waiting now, and for whom.
engine: sqlserver
kind: snapshot
interval: 1m
retention: 7d
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: waiting_task_address, type: text, description: The task.}
  - {name: session_id, type: int64, description: Its session. NULL for a task that is waiting for a worker.}
  - {name: exec_context_id, type: int64, description: "Its place in a parallel query, or 0."}
  - {name: database_name, type: text, description: "The session's current database."}
  - {name: wait_type, type: text, description: What it waits for.}
  - {name: wait_duration_ms, type: int64, unit: ms, description: How long it has waited.}
  - {name: blocking_session_id, type: int64, description: The session that it waits for. -2 is an orphaned distributed transaction.}
  - {name: blocking_exec_context_id, type: int64, description: "The blocker's place in a parallel query."}
  - {name: resource_description, type: text, description: "The lock, page or exchange."}
query: |
  -- A task has a row for each of its blockers. One that is starved of a worker has no session yet.
  SELECT /* tidemark:waiting_tasks */
         CONVERT(nvarchar(18), w.waiting_task_address, 1) AS waiting_task_address, w.session_id, w.exec_context_id,
         DB_NAME(s.database_id) AS database_name, RTRIM(w.wait_type) AS wait_type, w.wait_duration_ms,
         w.blocking_session_id, w.blocking_exec_context_id, w.resource_description
  FROM sys.dm_os_waiting_tasks AS w
  LEFT JOIN sys.dm_exec_sessions AS s ON s.session_id = w.session_id
  WHERE w.wait_type = N'THREADPOOL' OR s.is_user_process = 1 AND s.session_id <> @@SPID;
