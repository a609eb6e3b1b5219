name: pg_lock_stats
description: Locks held and waited for, counted by type and mode.
engine: postgresql
kind: snapshot
interval: 1m
columns:
  - {name: database_name,        type: text, description: The database of the locked object. NULL for a transaction or a shared catalog.}
  - {name: lock_type,            type: text, description: "What is locked, such as relation, tuple or advisory."}
  - {name: lock_mode,            type: text, description: "The mode, such as AccessExclusiveLock."}
  - {name: granted,              type: bool, description: Whether the locks are held. Otherwise they are waited for.}
  - {name: relation_oid,         type: int64, description: "The relation. NULL for the held locks of ordinary reads and writes, which are counted together."}
  - {name: relation_name,        type: text, description: "Its name, if it is in the database that the URL names."}
  - {name: locks,                type: int64, unit: locks, description: Locks of this kind.}
  - {name: sessions,             type: int64, unit: sessions, description: Processes that hold or want them.}
  - {name: longest_wait_seconds, type: float64, unit: s, description: The longest wait so far. Needs version 14.}
key: [database_name, lock_type, lock_mode, granted, relation_oid]
query: |
  SELECT d.datname AS database_name, l.locktype AS lock_type, l.mode AS lock_mode, l.granted, named.relation AS relation_oid,
         CASE WHEN d.datname = current_database() THEN named.relation::regclass::text END AS relation_name,
         count(*) AS locks, count(DISTINCT l.pid) AS sessions,
         extract(epoch FROM clock_timestamp() - min({{waitstart}}::timestamptz))::float8 AS longest_wait_seconds
  FROM pg_locks AS l
  LEFT JOIN pg_database AS d ON d.oid = l.database
  CROSS JOIN LATERAL (
      SELECT CASE WHEN NOT l.granted OR l.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock') THEN l.relation END
  ) AS named (relation)
  WHERE l.pid IS DISTINCT FROM pg_backend_pid() AND NOT (l.locktype = 'virtualxid' AND l.granted) -- every transaction holds its own
  GROUP BY 1, 2, 3, 4, 5
variants:
  - {version: "14", parts: {waitstart: waitstart}}
