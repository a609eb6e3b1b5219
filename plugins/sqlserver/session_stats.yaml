name: session_stats
description: The user sessions of each client program. Its totals are those of the sessions that are open now, so they are levels.
engine: sqlserver
kind: snapshot
interval: 5m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: program_name, type: text, description: "The name that the client gave, or an empty text."}
  - {name: session_count, type: int64, unit: sessions, description: Open sessions.}
  - {name: running_count, type: int64, unit: sessions, description: Those that have a request.}
  - {name: sleeping_count, type: int64, unit: sessions, description: Those that are idle.}
  - {name: open_transaction_session_count, type: int64, unit: sessions, description: Those that are in a transaction.}
  - {name: cpu_time_ms, type: int64, unit: ms, description: Processor time that they have used.}
  - {name: logical_reads, type: int64, unit: pages, description: Pages that they have read.}
  - {name: reads, type: int64, unit: reads, description: Their reads from disk.}
  - {name: writes, type: int64, unit: writes, description: Their writes.}
key: [program_name]
query: |
  SELECT /* tidemark:session_stats */
         COALESCE(s.program_name, N'') AS program_name, COUNT_BIG(*) AS session_count,
         COUNT_BIG(CASE WHEN s.status = N'running' THEN 1 END) AS running_count,
         COUNT_BIG(CASE WHEN s.status = N'sleeping' THEN 1 END) AS sleeping_count,
         COUNT_BIG(CASE WHEN s.open_transaction_count > 0 THEN 1 END) AS open_transaction_session_count,
         SUM(CAST(s.cpu_time AS bigint)) AS cpu_time_ms, SUM(s.logical_reads) AS logical_reads, SUM(s.reads) AS reads, SUM(s.writes) AS writes
  FROM sys.dm_exec_sessions AS s
  WHERE s.is_user_process = 1 AND s.session_id <> @@SPID
  GROUP BY COALESCE(s.program_name, N'');
