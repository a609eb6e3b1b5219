name: pg_write_stats
description: Checkpoints, who writes buffers out, and the volume of WAL.
engine: postgresql
kind: counters
interval: 1m
epoch: stats_reset
rollup: [checkpoints_timed, checkpoints_requested, buffers_checkpoint, buffers_clean, wal_bytes]
columns:
  - {name: checkpoints_timed,     type: int64, counter: true, unit: checkpoints, description: "Checkpoints that came due by time, skipped ones too."}
  - {name: checkpoints_requested, type: int64, counter: true, unit: checkpoints, description: "Checkpoints that were asked for, as when WAL reached max_wal_size."}
  - {name: checkpoints_done,      type: int64, counter: true, unit: checkpoints, description: Checkpoints carried out. From 18.}
  - {name: checkpoint_write_time, type: float64, counter: true, unit: ms, description: Time that checkpoints spent writing.}
  - {name: checkpoint_sync_time,  type: float64, counter: true, unit: ms, description: Time that checkpoints spent syncing.}
  - {name: buffers_checkpoint,    type: int64, counter: true, unit: blocks, description: Buffers written by checkpoints.}
  - {name: buffers_clean,         type: int64, counter: true, unit: blocks, description: Buffers written by the background writer.}
  - {name: maxwritten_clean,      type: int64, counter: true, unit: rounds, description: Rounds that the background writer cut short at its limit.}
  - {name: buffers_backend,       type: int64, counter: true, unit: blocks, description: "Buffers written by sessions. From 17, see pg_io_stats."}
  - {name: buffers_backend_fsync, type: int64, counter: true, unit: calls, description: "Syncs that sessions made themselves. From 17, see pg_io_stats."}
  - {name: buffers_alloc,         type: int64, counter: true, unit: blocks, description: Buffers allocated.}
  - {name: wal_records,           type: int64, counter: true, unit: records, description: WAL records written. From 14.}
  - {name: wal_fpi,               type: int64, counter: true, unit: pages, description: Full pages written to WAL. From 14.}
  - {name: wal_bytes,             type: int64, counter: true, unit: bytes, description: WAL written. From 14.}
  - {name: wal_buffers_full,      type: int64, counter: true, unit: writes, description: WAL writes forced by full WAL buffers. From 14.}
  - {name: wal_write,             type: int64, counter: true, unit: writes, description: Writes of WAL buffers. 14 to 17; then see pg_io_stats.}
  - {name: wal_sync,              type: int64, counter: true, unit: calls, description: Syncs of WAL files. 14 to 17.}
  - {name: wal_write_time,        type: float64, counter: true, unit: ms, description: Time spent writing WAL. NULL without track_wal_io_timing. 14 to 17.}
  - {name: wal_sync_time,         type: float64, counter: true, unit: ms, description: Time spent syncing WAL. NULL without track_wal_io_timing. 14 to 17.}
  - {name: postmaster_start_time, type: timestamptz, description: When the server started.}
  - {name: checkpointer_reset,    type: timestamptz, description: When the checkpoint counters were last reset.}
  - {name: bgwriter_reset,        type: timestamptz, description: When the background writer's were.}
  - {name: wal_reset,             type: timestamptz, description: When the WAL counters were. From 14.}
  - {name: stats_reset,           type: timestamptz, description: The earliest of those three.}
# A new key makes the interval unknown. So it should be when one view alone was reset,
# and after a restart, whose shutdown checkpoint counts as requested.
key: [postmaster_start_time, checkpointer_reset, bgwriter_reset, wal_reset]
query: |
  SELECT c.num_timed AS checkpoints_timed, c.num_requested AS checkpoints_requested, {{num_done}} AS checkpoints_done,
         c.write_time AS checkpoint_write_time, c.sync_time AS checkpoint_sync_time, c.buffers_written AS buffers_checkpoint,
         buffers_clean, maxwritten_clean, {{buffers_backend}} AS buffers_backend, {{buffers_backend_fsync}} AS buffers_backend_fsync, buffers_alloc,
         {{wal_records}} AS wal_records, {{wal_fpi}} AS wal_fpi, {{wal_bytes}}::int8 AS wal_bytes, {{wal_buffers_full}} AS wal_buffers_full,
         {{wal_write}} AS wal_write, {{wal_sync}} AS wal_sync,
         nullif({{wal_write_time}}, untimed) AS wal_write_time, nullif({{wal_sync_time}}, untimed) AS wal_sync_time,
         pg_postmaster_start_time() AS postmaster_start_time,
         c.stats_reset AS checkpointer_reset, b.stats_reset AS bgwriter_reset, w.stats_reset AS wal_reset,
         least(c.stats_reset, b.stats_reset, w.stats_reset) AS stats_reset
  FROM pg_stat_bgwriter AS b, {{checkpointer}} AS c, {{wal}} AS w,
       (SELECT CASE WHEN NOT current_setting('track_wal_io_timing', true)::bool THEN 0 END AS untimed) AS timing
variants:
  - on: aurora # which refuses pg_stat_wal
    parts: &no_wal
      {wal: "(SELECT NULL::timestamptz AS stats_reset)", wal_records: "NULL", wal_fpi: "NULL", wal_bytes: "NULL", wal_buffers_full: "NULL",
       wal_write: "NULL", wal_sync: "NULL", wal_write_time: "NULL", wal_sync_time: "NULL"}
  - version: 18
    parts: {num_done, wal_write: "NULL", wal_sync: "NULL", wal_write_time: "NULL", wal_sync_time: "NULL"}
  - version: 17
    parts: {checkpointer: pg_stat_checkpointer, buffers_backend: "NULL", buffers_backend_fsync: "NULL"}
  - version: 14
    parts: {wal: pg_stat_wal, wal_records, wal_fpi, wal_bytes, wal_buffers_full, wal_write, wal_sync, wal_write_time, wal_sync_time}
  - parts:
      <<: *no_wal
      buffers_backend:
      buffers_backend_fsync:
      checkpointer: >-
        (SELECT checkpoints_timed AS num_timed, checkpoints_req AS num_requested, checkpoint_write_time AS write_time,
        checkpoint_sync_time AS sync_time, buffers_checkpoint AS buffers_written, stats_reset FROM pg_stat_bgwriter)
