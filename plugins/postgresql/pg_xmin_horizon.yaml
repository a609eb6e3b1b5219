name: pg_xmin_horizon
description: What holds vacuum back. One row for the oldest holder of each kind that has one.
engine: postgresql
kind: snapshot
interval: 1m
requires: {grants: [pg_read_all_stats]}
columns:
  - {name: holder_kind,      type: text, description: "backend, slot_xmin, slot_catalog_xmin, standby_feedback or prepared_transaction."}
  - {name: holder,           type: text, description: "The session's pid, the slot's name, the standby's name or the transaction's gid."}
  - {name: xmin_age,         type: int64, unit: transactions, description: How far it holds vacuum back.}
  - {name: pid,              type: int64, description: "The process, if there is one."}
  - {name: database_name,    type: text, description: "The holder's database, if it has one."}
  - {name: user_name,        type: text, description: The holder's login.}
  - {name: application_name, type: text, description: The holder's application.}
  - {name: state,            type: text, description: "The session's or sender's state, or whether the slot is active."}
  - {name: held_seconds,     type: float64, unit: s, description: "Age of the transaction, if it is one."}
key: [holder_kind]
query: |
  SELECT DISTINCT ON (holder_kind) *
  FROM (
      SELECT 'backend' AS holder_kind, pid::text AS holder, greatest(age(backend_xid), age(backend_xmin)) AS xmin_age, pid,
             datname AS database_name, usename AS user_name, application_name, state,
             extract(epoch FROM clock_timestamp() - xact_start)::float8 AS held_seconds
      FROM pg_stat_activity
      -- One vacuum does not wait for another's snapshot.
      WHERE pid <> pg_backend_pid() AND backend_type NOT IN ('walsender', 'parallel worker')
        AND pid NOT IN (SELECT pid FROM pg_stat_get_progress_info('VACUUM'))
      UNION ALL
      SELECT kind, slot_name::text, age(held), active_pid, database, NULL, NULL, CASE WHEN active THEN 'active' ELSE 'inactive' END, NULL
      FROM pg_replication_slots, LATERAL (VALUES ('slot_xmin', xmin), ('slot_catalog_xmin', catalog_xmin)) AS kinds (kind, held)
      UNION ALL
      SELECT 'standby_feedback', application_name, age(backend_xmin), pid, NULL, usename, application_name, state, NULL
      FROM pg_stat_replication
      UNION ALL
      SELECT 'prepared_transaction', gid, age(transaction), NULL, database, owner, NULL, NULL, extract(epoch FROM clock_timestamp() - prepared)::float8
      FROM pg_prepared_xacts
  ) AS holders
  WHERE xmin_age IS NOT NULL
  ORDER BY holder_kind, xmin_age DESC, held_seconds DESC NULLS LAST
