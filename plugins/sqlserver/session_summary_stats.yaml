name: session_summary_stats
description: How many user sessions there are, and what they are doing.
engine: sqlserver
kind: snapshot
interval: 5m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: session_count, type: int64, unit: sessions, description: Open user sessions.}
  - {name: running_count, type: int64, unit: sessions, description: Those that have a request.}
  - {name: sleeping_count, type: int64, unit: sessions, description: Those that are idle.}
  - {name: long_idle_count, type: int64, unit: sessions, description: Those that have been idle for over 30 minutes.}
  - {name: idle_in_transaction_count, type: int64, unit: sessions, description: Those that are idle with a transaction open.}
  - {name: blocked_count, type: int64, unit: sessions, description: Those with a request that waits for another session.}
  - {name: memory_wait_count, type: int64, unit: sessions, description: Those with a request that waits for a memory grant.}
  - {name: database_count, type: int64, unit: databases, description: Databases that have a session.}
  - {name: login_count, type: int64, unit: logins, description: Logins that have one.}
  - {name: host_count, type: int64, unit: hosts, description: Client machines that have one.}
query: |
  SELECT /* tidemark:session_summary_stats */
         COUNT_BIG(*) AS session_count,
         COUNT_BIG(CASE WHEN s.status = N'running' THEN 1 END) AS running_count,
         COUNT_BIG(CASE WHEN s.status = N'sleeping' THEN 1 END) AS sleeping_count,
         COUNT_BIG(CASE WHEN s.status = N'sleeping' AND s.last_request_end_time < DATEADD(minute, -30, GETDATE()) THEN 1 END) AS long_idle_count,
         COUNT_BIG(CASE WHEN s.status = N'sleeping' AND s.open_transaction_count > 0 THEN 1 END) AS idle_in_transaction_count,
         COUNT_BIG(r.blocked) AS blocked_count, COUNT_BIG(r.waits_for_memory) AS memory_wait_count,
         COUNT_BIG(DISTINCT s.database_id) AS database_count, COUNT_BIG(DISTINCT s.login_name) AS login_count, COUNT_BIG(DISTINCT s.host_name) AS host_count
  FROM sys.dm_exec_sessions AS s
  -- A session can have several requests.
  LEFT JOIN (SELECT q.session_id,
                    MAX(CASE WHEN q.blocking_session_id NOT IN (0, q.session_id) THEN 1 END) AS blocked,
                    MAX(CASE WHEN q.wait_type = N'RESOURCE_SEMAPHORE' THEN 1 END) AS waits_for_memory
             FROM sys.dm_exec_requests AS q
             GROUP BY q.session_id) AS r ON r.session_id = s.session_id
  WHERE s.is_user_process = 1 AND s.session_id <> @@SPID;
