name: pg_io_stats
description: Reads, writes and syncs by kind of process, object and context. A counter that does not apply to a row is NULL.
engine: postgresql
kind: counters
interval: 1m
epoch: stats_reset
rollup: [backend_type, object, context, reads, read_bytes, read_time, writes, write_bytes, write_time]
requires: {version: 16}
columns:
  - {name: backend_type,   type: text, description: The kind of process.}
  - {name: object,         type: text, description: "relation, temp relation or, from 18, wal."}
  - {name: context,        type: text, description: "Such as normal, vacuum, bulkread or bulkwrite."}
  - {name: reads,          type: int64, counter: true, unit: reads, description: Read operations.}
  - {name: read_bytes,     type: int64, counter: true, unit: bytes, description: Data read.}
  - {name: read_time,      type: float64, counter: true, unit: ms, description: "Time spent reading. NULL without track_io_timing, or track_wal_io_timing for WAL."}
  - {name: writes,         type: int64, counter: true, unit: writes, description: Write operations.}
  - {name: write_bytes,    type: int64, counter: true, unit: bytes, description: Data written.}
  - {name: write_time,     type: float64, counter: true, unit: ms, description: "Time spent writing, if it is tracked."}
  - {name: writebacks,     type: int64, counter: true, unit: blocks, description: Blocks that the kernel was asked to write out.}
  - {name: writeback_time, type: float64, counter: true, unit: ms, description: "Time spent asking, if it is tracked."}
  - {name: extends,        type: int64, counter: true, unit: extensions, description: Operations that grew a file.}
  - {name: extend_bytes,   type: int64, counter: true, unit: bytes, description: Space that they added.}
  - {name: extend_time,    type: float64, counter: true, unit: ms, description: "Time spent growing files, if it is tracked."}
  - {name: hits,           type: int64, counter: true, unit: blocks, description: Blocks found in a buffer.}
  - {name: evictions,      type: int64, counter: true, unit: blocks, description: Blocks put out of a buffer to make room.}
  - {name: reuses,         type: int64, counter: true, unit: blocks, description: Buffers of a ring that were used again.}
  - {name: fsyncs,         type: int64, counter: true, unit: calls, description: Syncs.}
  - {name: fsync_time,     type: float64, counter: true, unit: ms, description: "Time spent syncing, if it is tracked."}
  - {name: stats_reset,    type: timestamptz, description: When the counters were last reset.}
key: [backend_type, object, context]
query: |
  SELECT backend_type, object, context,
         reads, ({{read_bytes}})::int8 AS read_bytes, nullif(read_time, untimed) AS read_time,
         writes, ({{write_bytes}})::int8 AS write_bytes, nullif(write_time, untimed) AS write_time,
         writebacks, nullif(writeback_time, untimed) AS writeback_time,
         extends, ({{extend_bytes}})::int8 AS extend_bytes, nullif(extend_time, untimed) AS extend_time,
         hits, evictions, reuses, fsyncs, nullif(fsync_time, untimed) AS fsync_time, stats_reset
  FROM pg_stat_io,
       LATERAL (SELECT CASE WHEN NOT current_setting(CASE object WHEN 'wal' THEN 'track_wal_io_timing' ELSE 'track_io_timing' END)::bool
                            THEN 0 END AS untimed) AS timing
variants:
  - {version: 18, parts: {read_bytes, write_bytes, extend_bytes}}
  - parts: {read_bytes: reads * op_bytes, write_bytes: writes * op_bytes, extend_bytes: extends * op_bytes}
