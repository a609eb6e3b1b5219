name: pg_index_usage_stats
description: Scans and block reads of each index, to find those that nothing uses. A standby's own scans are not counted.
engine: postgresql
kind: counters
interval: 1d
retention: 90d
per_database: database_name
requires: {role: primary}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: indexrelid,    type: int64, description: The index's oid.}
  - {name: schema_name,   type: text, description: The table's schema.}
  - {name: table_name,    type: text, description: The table.}
  - {name: index_name,    type: text, description: The index.}
  - {name: stats_reset,   type: timestamptz, description: "The last reset of any statistics in the database, or 1970 if none. The interval with a reset has no deltas."}
  - {name: scans,         type: int64, counter: true, unit: scans, description: Scans begun.}
  - {name: entries_read,  type: int64, counter: true, unit: entries, description: Index entries that they returned.}
  - {name: rows_fetched,  type: int64, counter: true, unit: rows, description: Table rows that simple index scans fetched.}
  - {name: blocks_read,   type: int64, counter: true, unit: blocks, description: Blocks read from outside shared buffers.}
  - {name: blocks_hit,    type: int64, counter: true, unit: blocks, description: Blocks found in shared buffers.}
  - {name: last_scan,     type: timestamptz, description: When it was last scanned. Needs version 16.}
  - {name: size_bytes,    type: int64, unit: bytes, description: Its size at the last vacuum or analyze.}
  - {name: is_unique,     type: bool, description: "Whether it enforces uniqueness, and so is needed even if never scanned."}
  - {name: is_primary,    type: bool, description: Whether it is the primary key.}
  - {name: is_valid,      type: bool, description: False after a failed concurrent build.}
key: [database_name, indexrelid, stats_reset]
query: |
  -- Resetting one object also moves the database's stats_reset, so that is part of the key and no epoch.
  SELECT s.indexrelid, s.schemaname AS schema_name, s.relname AS table_name, s.indexrelname AS index_name,
         (SELECT coalesce(stats_reset, 'epoch') FROM pg_stat_database WHERE datname = current_database()) AS stats_reset,
         idx_scan AS scans, idx_tup_read AS entries_read, idx_tup_fetch AS rows_fetched, idx_blks_read AS blocks_read, idx_blks_hit AS blocks_hit,
         {{last_idx_scan}}::timestamptz AS last_scan, c.relpages * current_setting('block_size')::int8 AS size_bytes,
         indisunique AS is_unique, indisprimary AS is_primary, indisvalid AS is_valid
  FROM pg_stat_user_indexes AS s
  JOIN pg_statio_user_indexes AS io ON io.indexrelid = s.indexrelid
  JOIN pg_index AS i ON i.indexrelid = s.indexrelid
  JOIN pg_class AS c ON c.oid = s.indexrelid
  WHERE c.relpersistence <> 't'
variants:
  - {version: "16", parts: {last_idx_scan: last_idx_scan}}
