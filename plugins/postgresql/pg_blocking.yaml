name: pg_blocking
description: Who waits for whose lock, one row for each pair. No query text.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: blocked_pid,                  type: int64}
  - {name: blocking_pid,                 type: int64}
  - {name: blocking_is_head,             type: bool}
  - {name: database_name,                type: text}
  - {name: lock_type,                    type: text}
  - {name: lock_mode,                    type: text}
  - {name: relation_oid,                 type: int64}
  - {name: wait_seconds,                 type: float64}
  - {name: blocked_user,                 type: text}
  - {name: blocked_application,          type: text}
  - {name: blocked_state,                type: text}
  - {name: blocked_query_id,             type: int64}
  - {name: blocked_query_seconds,        type: float64}
  - {name: blocking_user,                type: text}
  - {name: blocking_application,         type: text}
  - {name: blocking_state,               type: text}
  - {name: blocking_query_id,            type: int64}
  - {name: blocking_transaction_seconds, type: float64}
key: [blocked_pid, blocking_pid]
query: |
  WITH before_14 AS (
      SELECT NULL::int8 AS query_id, NULL::timestamptz AS waitstart -- stand in where the views have no such columns
  ), sessions AS MATERIALIZED (
      SELECT s.*
      FROM before_14, LATERAL (
          SELECT pid, leader_pid, datname, usename, application_name, state, wait_event_type, wait_event, xact_start, query_start, query_id
          FROM pg_stat_activity
      ) AS s
  ), edges AS MATERIALIZED (
      -- pg_blocking_pids locks the lock manager, so it is asked only about those who wait. Parallel workers count as their leader.
      SELECT DISTINCT ON (1, 2) coalesce(leader_pid, pid) AS blocked_pid, blocking_pid, pid AS waiter, wait_event AS lock_type
      FROM (SELECT pid, leader_pid, wait_event, unnest(pg_blocking_pids(pid)) AS blocking_pid FROM sessions WHERE wait_event_type = 'Lock') AS waits
      ORDER BY 1, 2, 3
  ), wanted AS MATERIALIZED (
      SELECT DISTINCT ON (l.pid) l.*
      FROM before_14, LATERAL (SELECT pid, mode, relation, waitstart FROM pg_locks WHERE NOT granted AND EXISTS (SELECT FROM edges)) AS l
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
         extract(epoch FROM clock_timestamp() - blocking.xact_start)::float8 AS blocking_transaction_seconds
  FROM edges
  LEFT JOIN wanted ON wanted.pid = waiter
  LEFT JOIN sessions AS blocked ON blocked.pid = blocked_pid
  LEFT JOIN sessions AS blocking ON blocking.pid = blocking_pid
