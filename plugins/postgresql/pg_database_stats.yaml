name: pg_database_stats
description: Each database's transactions, block and row traffic, temporary files, deadlocks and recovery conflicts.
engine: postgresql
kind: counters
interval: 1m
rollup: [database_name, numbackends, xact_commit, xact_rollback, blks_read, blks_hit, tup_fetched, tup_inserted, tup_updated, tup_deleted, temp_bytes, deadlocks]
columns:
  - {name: datid,                    type: int64, description: "The database's OID, or 0 for the shared catalogs."}
  - {name: database_name,            type: text, description: NULL for the shared catalogs.}
  - {name: numbackends,              type: int64, unit: sessions, description: Sessions connected now.}
  - {name: xact_commit,              type: int64, counter: true, unit: transactions, description: Transactions committed.}
  - {name: xact_rollback,            type: int64, counter: true, unit: transactions, description: Transactions rolled back.}
  - {name: blks_read,                type: int64, counter: true, unit: blocks, description: Blocks read from the operating system.}
  - {name: blks_hit,                 type: int64, counter: true, unit: blocks, description: Blocks found in shared buffers.}
  - {name: tup_returned,             type: int64, counter: true, unit: rows, description: "Rows read by sequential scans, and index entries returned."}
  - {name: tup_fetched,              type: int64, counter: true, unit: rows, description: Rows fetched by index scans.}
  - {name: tup_inserted,             type: int64, counter: true, unit: rows, description: Rows inserted.}
  - {name: tup_updated,              type: int64, counter: true, unit: rows, description: Rows updated.}
  - {name: tup_deleted,              type: int64, counter: true, unit: rows, description: Rows deleted.}
  - {name: temp_files,               type: int64, counter: true, unit: files, description: Temporary files made by queries.}
  - {name: temp_bytes,               type: int64, counter: true, unit: bytes, description: Data written to temporary files.}
  - {name: deadlocks,                type: int64, counter: true, unit: deadlocks, description: Deadlocks detected.}
  - {name: checksum_failures,        type: int64, counter: true, unit: pages, description: Pages that failed their checksum. NULL while checksums are off.}
  - {name: blk_read_time,            type: float64, counter: true, unit: ms, description: Time spent reading blocks. NULL without track_io_timing.}
  - {name: blk_write_time,           type: float64, counter: true, unit: ms, description: Time spent writing blocks. NULL without track_io_timing.}
  - {name: active_time,              type: float64, counter: true, unit: ms, description: Time spent running statements. From 14.}
  - {name: idle_in_transaction_time, type: float64, counter: true, unit: ms, description: Time spent idle in a transaction. From 14.}
  - {name: sessions,                 type: int64, counter: true, unit: sessions, description: Sessions started. From 14.}
  - {name: sessions_abandoned,       type: int64, counter: true, unit: sessions, description: Sessions whose client vanished. From 14.}
  - {name: sessions_fatal,           type: int64, counter: true, unit: sessions, description: Sessions ended by a fatal error. From 14.}
  - {name: sessions_killed,          type: int64, counter: true, unit: sessions, description: Sessions ended by an operator. From 14.}
  - {name: conflicts,                type: int64, counter: true, unit: queries, description: Queries that a standby cancelled to go on with replay.}
  - {name: confl_lock,               type: int64, counter: true, unit: queries, description: Those that held a lock.}
  - {name: confl_snapshot,           type: int64, counter: true, unit: queries, description: Those that needed rows which vacuum had removed.}
  - {name: confl_bufferpin,          type: int64, counter: true, unit: queries, description: Those that had a buffer pinned.}
  - {name: confl_deadlock,           type: int64, counter: true, unit: queries, description: Those that deadlocked with replay.}
  - {name: confl_tablespace,         type: int64, counter: true, unit: queries, description: Those that used a dropped tablespace.}
  - {name: confl_active_logicalslot, type: int64, counter: true, unit: slots, description: Logical slots that replay invalidated while they were in use. From 16.}
  - {name: stats_reset,              type: timestamptz, description: "When its counters, or one table's or function's, were last reset."}
  - {name: statistics_started,       type: timestamptz, description: When the server's statistics began. A crash or a failover changes it.}
# A new key makes the interval unknown. As an epoch, stats_reset would credit whole totals when one table's counters
# are reset, which moves it too. A crash or a failover can leave it NULL, with counters that are higher than before.
key: [datid, stats_reset, statistics_started]
query: |
  SELECT datid, d.datname AS database_name, numbackends, xact_commit, xact_rollback, blks_read, blks_hit,
         tup_returned, tup_fetched, tup_inserted, tup_updated, tup_deleted, temp_files, temp_bytes, deadlocks, checksum_failures,
         nullif(blk_read_time, untimed) AS blk_read_time, nullif(blk_write_time, untimed) AS blk_write_time,
         {{active_time}} AS active_time, {{idle_in_transaction_time}} AS idle_in_transaction_time, {{sessions}} AS sessions,
         {{sessions_abandoned}} AS sessions_abandoned, {{sessions_fatal}} AS sessions_fatal, {{sessions_killed}} AS sessions_killed,
         conflicts, confl_lock, confl_snapshot, confl_bufferpin, confl_deadlock, confl_tablespace,
         {{confl_active_logicalslot}} AS confl_active_logicalslot,
         d.stats_reset, (SELECT stats_reset FROM pg_stat_archiver) AS statistics_started
  FROM pg_stat_database AS d
  LEFT JOIN pg_stat_database_conflicts USING (datid)
  CROSS JOIN (SELECT CASE WHEN NOT current_setting('track_io_timing')::bool THEN 0 END AS untimed) AS timing
variants:
  - {version: 16, parts: {confl_active_logicalslot}}
  - {version: 14, parts: {active_time, idle_in_transaction_time, sessions, sessions_abandoned, sessions_fatal, sessions_killed}}
