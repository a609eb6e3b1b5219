name: pg_session_states
description: Each session's state, wait, ages and hold on vacuum. No query text.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: pid,                 type: int64}
  - {name: backend_start,       type: timestamptz}
  - {name: backend_type,        type: text}
  - {name: database_name,       type: text}
  - {name: user_name,           type: text}
  - {name: application_name,    type: text}
  - {name: client_address,      type: text}
  - {name: state,               type: text}
  - {name: wait_event_type,     type: text}
  - {name: wait_event,          type: text}
  - {name: state_seconds,       type: float64}
  - {name: transaction_seconds, type: float64}
  - {name: query_seconds,       type: float64}
  - {name: query_id,            type: int64}
  - {name: backend_xid,         type: int64}
  - {name: backend_xmin,        type: int64}
  - {name: horizon_age,         type: int64}
key: [pid, backend_start]
query: |
  -- Query text holds literals and passwords, so only its id is read.
  SELECT s.*
  FROM (SELECT NULL::int8 AS query_id) AS before_14, -- stands in where the view has no such column
  LATERAL (
      SELECT pid, backend_start, backend_type, datname AS database_name, usename AS user_name, application_name,
             host(client_addr) AS client_address, state, wait_event_type, wait_event,
             extract(epoch FROM clock_timestamp() - state_change)::float8 AS state_seconds,
             extract(epoch FROM clock_timestamp() - xact_start)::float8 AS transaction_seconds,
             CASE WHEN state = 'active' THEN extract(epoch FROM clock_timestamp() - query_start)::float8 END AS query_seconds,
             query_id, backend_xid, backend_xmin,
             -- An open transaction holds vacuum back only if it has an xid or an xmin.
             greatest(age(backend_xid), age(backend_xmin)) AS horizon_age
      FROM pg_stat_activity
      WHERE backend_type <> 'parallel worker' AND (datid IS NOT NULL OR backend_type = 'walsender')
  ) AS s
