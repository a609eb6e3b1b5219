name: pg_statement_stats
description: Calls, time, rows and I/O of each statement, from pg_stat_statements. Tidemark's own statements are left out.
engine: postgresql
kind: counters
interval: 1m
epoch: stats_since
rollup: [database_name, toplevel, query_text, calls, total_exec_time, total_plan_time, rows, shared_blks_hit, shared_blks_read, shared_blks_dirtied, shared_blks_written,
  temp_blks_read, temp_blks_written, blk_read_time, blk_write_time, temp_blk_time, jit_time, wal_records, wal_fpi, wal_bytes]
requires: {extension: pg_stat_statements, grants: [pg_read_all_stats]}
columns:
  - {name: userid,              type: int64, description: The OID of the role that ran it.}
  - {name: dbid,                type: int64, description: The database's OID.}
  - {name: query_id,            type: int64, description: The server's hash of the statement.}
  - {name: toplevel,            type: bool, description: "False for a statement inside a function. Sum top-level rows only, or that work counts twice."}
  - {name: user_name,           type: text, description: The role that ran it.}
  - {name: database_name,       type: text, description: The database that it ran in.}
  - {name: query_text,          type: text, once_per: query_id, description: "The statement, with credentials masked, up to 65,536 characters."}
  - {name: calls,               type: int64, counter: true, unit: calls, description: Executions that finished.}
  - {name: total_exec_time,     type: float64, counter: true, unit: ms, description: Time spent executing.}
  - {name: total_plan_time,     type: float64, counter: true, unit: ms, description: Time spent planning. NULL without pg_stat_statements.track_planning.}
  - {name: rows,                type: int64, counter: true, unit: rows, description: Rows returned or changed.}
  - {name: shared_blks_hit,     type: int64, counter: true, unit: blocks, description: Blocks found in shared buffers.}
  - {name: shared_blks_read,    type: int64, counter: true, unit: blocks, description: Blocks read from the operating system.}
  - {name: shared_blks_dirtied, type: int64, counter: true, unit: blocks, description: Shared blocks that it was the first to change.}
  - {name: shared_blks_written, type: int64, counter: true, unit: blocks, description: Shared blocks that it wrote out.}
  - {name: temp_blks_read,      type: int64, counter: true, unit: blocks, description: Blocks read from temporary files.}
  - {name: temp_blks_written,   type: int64, counter: true, unit: blocks, description: Blocks written to temporary files.}
  - {name: blk_read_time,       type: float64, counter: true, unit: ms, description: Time spent reading data blocks. NULL without track_io_timing.}
  - {name: blk_write_time,      type: float64, counter: true, unit: ms, description: Time spent writing data blocks. NULL without track_io_timing.}
  - {name: temp_blk_time,       type: float64, counter: true, unit: ms, description: Time spent on temporary files. NULL without track_io_timing. From extension 1.10.}
  - {name: jit_time,            type: float64, counter: true, unit: ms, description: Time spent compiling it. From extension 1.10.}
  - {name: wal_records,         type: int64, counter: true, unit: records, description: WAL records written. From extension 1.8.}
  - {name: wal_fpi,             type: int64, counter: true, unit: pages, description: Full pages written to WAL. From extension 1.8.}
  - {name: wal_bytes,           type: int64, counter: true, unit: bytes, description: WAL written. From extension 1.8.}
  - {name: stats_since,         type: timestamptz, description: "When its counters began. Before extension 1.11, the last reset or the run that first saw it, if known."}
key: [userid, dbid, query_id, toplevel]
query: |
  -- The texts are in a file on the server, and are read apart, only when one is new.
  WITH info AS MATERIALIZED (
      SELECT dealloc, stats_reset, false AS with_text, now(), pg_postmaster_start_time() AS started,
             CASE WHEN NOT current_setting('track_io_timing')::bool THEN 0 END AS untimed
      FROM {{info}} AS info
  )
  SELECT userid, dbid, queryid AS query_id, {{toplevel}} AS toplevel, rolname AS user_name, datname AS database_name, NULL AS query_text,
         calls, {{exec_time}} AS total_exec_time, {{plan_time}} AS total_plan_time, rows,
         shared_blks_hit, shared_blks_read, shared_blks_dirtied, shared_blks_written, temp_blks_read, temp_blks_written,
         nullif({{read_time}}, untimed) AS blk_read_time, nullif({{write_time}}, untimed) AS blk_write_time,
         nullif({{temp_time}}, untimed) AS temp_blk_time, {{jit_time}} AS jit_time,
         {{wal_records}} AS wal_records, {{wal_fpi}} AS wal_fpi, {{wal_bytes}}::int8 AS wal_bytes, {{stats_since}} AS stats_since,
         rolname = current_user AS by_this_login, dealloc, stats_reset, started, now
  FROM info
  CROSS JOIN LATERAL {{schema}}.pg_stat_statements(with_text) -- after info, so that old totals never get a new reset's time
  LEFT JOIN pg_roles ON pg_roles.oid = userid
  LEFT JOIN pg_database ON pg_database.oid = dbid
  WHERE queryid IS NOT NULL
variants:
  - extension_version: "1.11"
    parts:
      stats_since:
      read_time: shared_blk_read_time + local_blk_read_time
      write_time: shared_blk_write_time + local_blk_write_time
  - extension_version: "1.10"
    parts:
      temp_time: temp_blk_read_time + temp_blk_write_time
      jit_time: jit_generation_time + jit_inlining_time + jit_optimization_time + jit_emission_time
  - extension_version: "1.9"
    parts: {toplevel, info: "{{schema}}.pg_stat_statements_info"}
  - extension_version: "1.8"
    parts: {wal_records, wal_fpi, wal_bytes, exec_time: total_exec_time, plan_time: CASE WHEN plans > 0 THEN total_plan_time END}
  - parts:
      toplevel: "true"
      exec_time: total_time
      read_time: blk_read_time
      write_time: blk_write_time
      info: (SELECT NULL::int8 AS dealloc, NULL::timestamptz AS stats_reset)
