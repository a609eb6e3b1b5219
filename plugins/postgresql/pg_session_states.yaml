name: pg_session_states
description: Each session's state, wait, ages, hold on vacuum and statement.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: pid,                 type: int64, description: The process id.}
  - {name: backend_start,       type: timestamptz, description: When the session began.}
  - {name: backend_type,        type: text, description: "Such as client backend, autovacuum worker or walsender."}
  - {name: database_name,       type: text, description: The database that it is connected to.}
  - {name: user_name,           type: text, description: The login.}
  - {name: application_name,    type: text, description: What the client calls itself.}
  - {name: client_address,      type: text, description: NULL for a Unix socket or a process of the server's own.}
  - {name: state,               type: text, description: "Such as active, idle or idle in transaction."}
  - {name: wait_event_type,     type: text, description: The class of its wait. NULL if it is not waiting.}
  - {name: wait_event,          type: text, description: What it waits for.}
  - {name: state_seconds,       type: float64, unit: s, description: Time in this state.}
  - {name: transaction_seconds, type: float64, unit: s, description: Age of its open transaction.}
  - {name: query_seconds,       type: float64, unit: s, description: Age of its running statement.}
  - {name: query_id,            type: int64, description: "The statement's id in pg_statement_stats. From 14, with compute_query_id."}
  - {name: backend_xid,         type: int64, description: "Its transaction's id, if that has written."}
  - {name: backend_xmin,        type: int64, description: The oldest transaction whose changes it may not see.}
  - {name: horizon_age,         type: int64, unit: transactions, description: How far it holds vacuum back. NULL if it does not.}
  - {name: query_hash,          type: int64, description: The hash of query_text.}
  - {name: query_text,          type: text, once_per: query_hash, description: "The running statement, or an open transaction's last, without its literals. NULL when idle."}
key: [pid, backend_start]
query: |
  SELECT pid, backend_start, backend_type, datname AS database_name, usename AS user_name, application_name,
         host(client_addr) AS client_address, state, wait_event_type, wait_event,
         extract(epoch FROM clock_timestamp() - state_change)::float8 AS state_seconds,
         extract(epoch FROM clock_timestamp() - xact_start)::float8 AS transaction_seconds,
         CASE WHEN state = 'active' THEN extract(epoch FROM clock_timestamp() - query_start)::float8 END AS query_seconds,
         {{query_id}} AS query_id, backend_xid, backend_xmin,
         -- An open transaction holds vacuum back only if it has an xid or an xmin.
         greatest(age(backend_xid), age(backend_xmin)) AS horizon_age,
         NULL AS query_hash, CASE WHEN state <> 'idle' AND pid <> pg_backend_pid() THEN query END AS query_text
  FROM pg_stat_activity
  WHERE backend_type <> 'parallel worker' AND (datid IS NOT NULL OR backend_type = 'walsender')
variants:
  - {version: 14, parts: {query_id}}
