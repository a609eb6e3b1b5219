name: pg_replication_slots
description: Each replication slot of this instance, and the WAL and rows that it keeps.
table: pg_replication_slot_stats # in a PostgreSQL store, the catalog's view would win the look-up
engine: postgresql
kind: snapshot
interval: 1m
retention: 90d
columns:
  - {name: slot_name,           type: text, description: The slot.}
  - {name: slot_type,           type: text, description: physical or logical.}
  - {name: plugin,              type: text, description: A logical slot's output plugin.}
  - {name: database_name,       type: text, description: A logical slot's database.}
  - {name: temporary,           type: bool, description: It ends with its session.}
  - {name: active,              type: bool, description: Something is reading from it.}
  - {name: active_pid,          type: int64, description: The process that serves the reader.}
  - {name: wal_status,          type: text, description: "reserved, extended, unreserved or lost. NULL if it has never kept WAL."}
  - {name: retained_bytes,      type: int64, unit: bytes, description: WAL that it keeps. NULL if it keeps none.}
  - {name: unconfirmed_bytes,   type: int64, unit: bytes, description: WAL that a logical slot's reader has yet to confirm.}
  - {name: safe_wal_size,       type: int64, unit: bytes, description: WAL that can be written before the slot is lost. NULL without max_slot_wal_keep_size.}
  - {name: xmin_age,            type: int64, unit: transactions, description: How far it holds vacuum back.}
  - {name: catalog_xmin_age,    type: int64, unit: transactions, description: How far it holds vacuum back in the catalogs.}
  - {name: two_phase,           type: bool, description: It decodes prepared transactions. From 14.}
  - {name: conflicting,         type: bool, description: Recovery has invalidated this logical slot. From 16.}
  - {name: inactive_since,      type: timestamptz, description: When its last reader left. From 17.}
  - {name: invalidation_reason, type: text, description: Why it can no longer be used. From 17.}
  - {name: failover,            type: bool, description: It is synced to standbys. From 17.}
  - {name: synced,              type: bool, description: It was synced from the primary. From 17.}
key: [slot_name]
query: |
  SELECT slot_name, slot_type, plugin, database AS database_name, temporary, active, active_pid, wal_status,
         (greatest(head, restart_lsn) - restart_lsn)::int8 AS retained_bytes,
         (greatest(head, confirmed_flush_lsn) - confirmed_flush_lsn)::int8 AS unconfirmed_bytes, safe_wal_size,
         age(xmin) AS xmin_age, age(catalog_xmin) AS catalog_xmin_age,
         {{two_phase}} AS two_phase, {{conflicting}} AS conflicting, {{inactive_since}} AS inactive_since,
         {{invalidation_reason}} AS invalidation_reason, {{failover}} AS failover, {{synced}} AS synced
  FROM pg_replication_slots,
       (SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) ELSE pg_current_wal_lsn() END AS head) AS wal
variants:
  - {version: 17, parts: {inactive_since, invalidation_reason, failover, synced}}
  - {version: 16, parts: {conflicting}}
  - {version: 14, parts: {two_phase}}
