name: pg_replication_stats
description: How far behind each connected standby or subscriber is. One that is down has no row; see its slot.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: pid,                type: int64, description: The sending process.}
  - {name: application_name,   type: text, description: What the standby calls itself.}
  - {name: client_address,     type: text, description: Where it connects from.}
  - {name: user_name,          type: text, description: Its login.}
  - {name: slot_name,          type: text, description: "Its slot, if it has one."}
  - {name: backend_start,      type: timestamptz, description: When it connected.}
  - {name: state,              type: text, description: "Such as streaming, catchup or backup."}
  - {name: sync_state,         type: text, description: "async, potential, sync or quorum."}
  - {name: sent_lag_bytes,     type: int64, unit: bytes, description: WAL that has not been sent to it.}
  - {name: write_lag_bytes,    type: int64, unit: bytes, description: WAL that it has not written.}
  - {name: flush_lag_bytes,    type: int64, unit: bytes, description: WAL that it has not flushed.}
  - {name: replay_lag_bytes,   type: int64, unit: bytes, description: WAL that it has not replayed.}
  - {name: write_lag_seconds,  type: float64, unit: s, description: How long recent WAL took to be written there. NULL once it has caught up and the server is idle.}
  - {name: flush_lag_seconds,  type: float64, unit: s, description: "The same, to be flushed."}
  - {name: replay_lag_seconds, type: float64, unit: s, description: "The same, to be replayed."}
  - {name: reply_time,         type: timestamptz, description: "When it last answered, by its own clock."}
key: [pid]
query: |
  SELECT pid, application_name, host(client_addr) AS client_address, usename AS user_name, slot_name, backend_start, state, sync_state,
         (greatest(head, sent_lsn) - sent_lsn)::int8 AS sent_lag_bytes, (greatest(head, write_lsn) - write_lsn)::int8 AS write_lag_bytes,
         (greatest(head, flush_lsn) - flush_lsn)::int8 AS flush_lag_bytes, (greatest(head, replay_lsn) - replay_lsn)::int8 AS replay_lag_bytes,
         extract(epoch FROM write_lag)::float8 AS write_lag_seconds, extract(epoch FROM flush_lag)::float8 AS flush_lag_seconds,
         extract(epoch FROM replay_lag)::float8 AS replay_lag_seconds, reply_time
  FROM pg_stat_replication
  LEFT JOIN pg_replication_slots ON active_pid = pid
  CROSS JOIN (SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) ELSE pg_current_wal_lsn() END AS head) AS wal
