name: pg_table_stats
description: Scans, writes and block reads of each table.
engine: postgresql
kind: counters
interval: 5m
per_database: database_name
columns:
  - {name: database_name,      type: text, description: The database.}
  - {name: relid,              type: int64, description: The table's oid.}
  - {name: schema_name,        type: text, description: The table's schema.}
  - {name: table_name,         type: text, description: The table.}
  - {name: stats_reset,        type: timestamptz, description: "The last reset of any statistics in the database, or 1970 if none. The interval with a reset has no deltas."}
  - {name: seq_scans,          type: int64, counter: true, unit: scans, description: Sequential scans begun.}
  - {name: seq_rows_read,      type: int64, counter: true, unit: rows, description: Rows that they read.}
  - {name: index_scans,        type: int64, counter: true, unit: scans, description: Index scans begun. NULL for a table with no index.}
  - {name: index_rows_fetched, type: int64, counter: true, unit: rows, description: Rows that they fetched.}
  - {name: rows_inserted,      type: int64, counter: true, unit: rows, description: Rows inserted.}
  - {name: rows_updated,       type: int64, counter: true, unit: rows, description: Rows updated.}
  - {name: rows_hot_updated,   type: int64, counter: true, unit: rows, description: Updates that touched no index.}
  - {name: rows_deleted,       type: int64, counter: true, unit: rows, description: Rows deleted.}
  - {name: heap_blocks_read,   type: int64, counter: true, unit: blocks, description: The table's blocks read from outside shared buffers.}
  - {name: heap_blocks_hit,    type: int64, counter: true, unit: blocks, description: The table's blocks found in shared buffers.}
  - {name: index_blocks_read,  type: int64, counter: true, unit: blocks, description: Its indexes' blocks read from outside shared buffers.}
  - {name: index_blocks_hit,   type: int64, counter: true, unit: blocks, description: Its indexes' blocks found in shared buffers.}
  - {name: toast_blocks_read,  type: int64, counter: true, unit: blocks, description: Blocks of its long values read from outside shared buffers.}
  - {name: toast_blocks_hit,   type: int64, counter: true, unit: blocks, description: Blocks of its long values found in shared buffers.}
  - {name: size_bytes,         type: int64, unit: bytes, description: "Its size at the last vacuum or analyze, without indexes and long values."}
key: [database_name, relid, stats_reset]
query: |
  -- Resetting one object also moves the database's stats_reset, so that is part of the key and no epoch.
  SELECT s.relid, s.schemaname AS schema_name, s.relname AS table_name,
         (SELECT coalesce(stats_reset, 'epoch') FROM pg_stat_database WHERE datname = current_database()) AS stats_reset,
         seq_scan AS seq_scans, seq_tup_read AS seq_rows_read, idx_scan AS index_scans, idx_tup_fetch AS index_rows_fetched,
         n_tup_ins AS rows_inserted, n_tup_upd AS rows_updated, n_tup_hot_upd AS rows_hot_updated, n_tup_del AS rows_deleted,
         heap_blks_read AS heap_blocks_read, heap_blks_hit AS heap_blocks_hit, idx_blks_read AS index_blocks_read, idx_blks_hit AS index_blocks_hit,
         toast_blks_read AS toast_blocks_read, toast_blks_hit AS toast_blocks_hit,
         c.relpages * current_setting('block_size')::int8 AS size_bytes -- pg_relation_size would wait for locks
  FROM pg_stat_user_tables AS s
  JOIN pg_statio_user_tables AS io ON io.relid = s.relid
  JOIN pg_class AS c ON c.oid = s.relid
  WHERE c.relpersistence <> 't' AND c.relkind <> 'p'
