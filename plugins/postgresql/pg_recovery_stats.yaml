name: pg_recovery_stats
description: A standby's own view of its replication. Conflicts by database are in pg_database_stats.
engine: postgresql
kind: snapshot
interval: 1m
requires: {role: standby, grants: [pg_read_all_stats], not_on: [aurora]}
columns:
  - {name: receiver_status,      type: text, description: Such as streaming. NULL while no receiver runs.}
  - {name: sender_host,          type: text, description: The server that it streams from.}
  - {name: sender_port,          type: int64, description: That server's port.}
  - {name: slot_name,            type: text, description: The slot that it uses there.}
  - {name: last_message_seconds, type: float64, unit: s, description: Time since the sender was last heard.}
  - {name: receive_lsn,          type: text, description: How far WAL has been received.}
  - {name: replay_lsn,           type: text, description: How far it has been replayed.}
  - {name: replay_lag_bytes,     type: int64, unit: bytes, description: WAL received but not replayed.}
  - {name: replay_age_seconds,   type: float64, unit: s, description: Age of the last transaction replayed. It also grows while the primary is idle.}
  - {name: replay_lag_seconds,   type: float64, unit: s, description: "The same age, but 0 while it streams and has replayed all that it has received."}
  - {name: replay_paused,        type: bool, description: Replay has been paused.}
  - {name: conflicts,            type: int64, unit: queries, description: "Queries cancelled for the sake of replay, in all databases, since their statistics were reset."}
query: |
  SELECT status AS receiver_status, sender_host, sender_port, slot_name,
         extract(epoch FROM clock_timestamp() - last_msg_receipt_time)::float8 AS last_message_seconds,
         receive_lsn, replay_lsn,
         (receive_lsn - least(replay_lsn, receive_lsn))::int8 AS replay_lag_bytes, replay_age_seconds,
         CASE WHEN status = 'streaming' AND replay_lsn >= receive_lsn THEN 0 ELSE replay_age_seconds END AS replay_lag_seconds,
         pg_is_wal_replay_paused() AS replay_paused, (SELECT sum(conflicts)::int8 FROM pg_stat_database) AS conflicts
  FROM (
      SELECT pg_last_wal_receive_lsn() AS receive_lsn, pg_last_wal_replay_lsn() AS replay_lsn,
             extract(epoch FROM clock_timestamp() - pg_last_xact_replay_timestamp())::float8 AS replay_age_seconds
  ) AS replay
  LEFT JOIN pg_stat_wal_receiver ON true
