name: pg_blocking
description: Who waits for whose lock, one row for each pair, with both statements.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: blocked_pid,                  type: int64, description: The waiting session. A parallel worker counts as its leader.}
  - {name: blocking_pid,                 type: int64, description: "A session that holds the lock or is ahead in its queue, or 0 for a prepared transaction."}
  - {name: blocking_is_head,             type: bool, description: The blocker itself waits for no lock.}
  - {name: database_name,                type: text, description: The waiting session's database.}
  - {name: lock_type,                    type: text, description: "Such as relation, transactionid, tuple or advisory."}
  - {name: lock_mode,                    type: text, description: The mode that was asked for.}
  - {name: relation_oid,                 type: int64, description: "The locked table or index, if it is one."}
  - {name: wait_seconds,                 type: float64, unit: s, description: Time spent waiting for this lock. From 14.}
  - {name: blocked_user,                 type: text, description: The waiting session's login.}
  - {name: blocked_application,          type: text, description: Its application.}
  - {name: blocked_state,                type: text, description: Its state.}
  - {name: blocked_query_id,             type: int64, description: "Its statement's id in pg_statement_stats. From 14, with compute_query_id."}
  - {name: blocked_query_seconds,        type: float64, unit: s, description: Age of its statement.}
  - {name: blocking_user,                type: text, description: The blocker's login.}
  - {name: blocking_application,         type: text, description: Its application.}
  - {name: blocking_state,               type: text, description: "Its state, or prepared transaction."}
  - {name: blocking_query_id,            type: int64, description: "Its statement's id in pg_statement_stats. From 14, with compute_query_id."}
  - {name: blocking_transaction_seconds, type: float64, unit: s, description: Age of its transaction.}
  - {name: blocked_query_hash,           type: int64, description: The hash of blocked_query_text.}
  - {name: blocked_query_text,           type: text, once_per: blocked_query_hash, description: "The waiting statement, without its literals."}
  - {name: blocking_query_hash,          type: int64, description: The hash of blocking_query_text.}
  - {name: blocking_query_text,          type: text, once_per: blocking_query_hash, description: "The blocker's running or last statement, without its literals. An earlier one may have taken the lock."}
key: [blocked_pid, blocking_pid]
query: |
  WITH sessions AS MATERIALIZED (
      SELECT pid, leader_pid, datname, usename, application_name, state, wait_event_type, wait_event, xact_start, query_start,
             {{query_id}} AS query_id, query
      FROM pg_stat_activity
  ), edges AS MATERIALIZED (
      -- pg_blocking_pids locks the lock manager, so it is asked only about those who wait. Parallel workers count as their leader.
      SELECT DISTINCT ON (1, 2) coalesce(leader_pid, pid) AS blocked_pid, blocking_pid, pid AS waiter, wait_event AS lock_type
      FROM (SELECT pid, leader_pid, wait_event, unnest(pg_blocking_pids(pid)) AS blocking_pid FROM sessions WHERE wait_event_type = 'Lock') AS waits
      ORDER BY 1, 2, 3
  ), wanted AS MATERIALIZED (
      SELECT DISTINCT ON (pid) pid, mode, relation, {{waitstart}}::timestamptz AS waitstart
      FROM pg_locks
      WHERE NOT granted AND EXISTS (SELECT FROM edges)
  )
  SELECT blocked_pid, blocking_pid, blocking_pid NOT IN (SELECT blocked_pid FROM edges) AS blocking_is_head,
         blocked.datname AS database_name, lock_type, wanted.mode AS lock_mode, wanted.relation AS relation_oid,
         extract(epoch FROM clock_timestamp() - wanted.waitstart)::float8 AS wait_seconds,
         blocked.usename AS blocked_user, blocked.application_name AS blocked_application,
         blocked.state AS blocked_state, blocked.query_id AS blocked_query_id,
         extract(epoch FROM clock_timestamp() - blocked.query_start)::float8 AS blocked_query_seconds,
         blocking.usename AS blocking_user, blocking.application_name AS blocking_application,
         CASE WHEN blocking_pid = 0 THEN 'prepared transaction' ELSE blocking.state END AS blocking_state,
         blocking.query_id AS blocking_query_id,
         extract(epoch FROM clock_timestamp() - blocking.xact_start)::float8 AS blocking_transaction_seconds,
         NULL AS blocked_query_hash, blocked.query AS blocked_query_text, NULL AS blocking_query_hash, blocking.query AS blocking_query_text
  FROM edges
  LEFT JOIN wanted ON wanted.pid = waiter
  LEFT JOIN sessions AS blocked ON blocked.pid = blocked_pid
  LEFT JOIN sessions AS blocking ON blocking.pid = blocking_pid
variants:
  - {version: 14, parts: {query_id, waitstart}}
