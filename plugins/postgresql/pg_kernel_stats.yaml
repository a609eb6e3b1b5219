name: pg_kernel_stats
description: CPU time and disk traffic of each top-level statement, as the kernel counts them. It needs pg_stat_kcache 2.2 or later.
engine: postgresql
kind: counters
interval: 1h
requires: {extension: pg_stat_kcache}
epoch: stats_since
columns:
  - {name: dbid,                 type: int64, description: The database's oid.}
  - {name: userid,               type: int64, description: The role's oid.}
  - {name: queryid,              type: int64, description: The statement's queryid.}
  - {name: database_name,        type: text, description: The database.}
  - {name: user_time_ms,         type: float64, counter: true, unit: ms, description: "CPU time in user mode, for planning and execution."}
  - {name: system_time_ms,       type: float64, counter: true, unit: ms, description: CPU time in the kernel.}
  - {name: read_bytes,           type: int64, counter: true, unit: bytes, description: "Read from storage, not from the kernel's cache."}
  - {name: written_bytes,        type: int64, counter: true, unit: bytes, description: Written to storage.}
  - {name: major_faults,         type: int64, counter: true, unit: faults, description: Page faults that needed a read.}
  - {name: involuntary_switches, type: int64, counter: true, unit: switches, description: Times that it was taken off a CPU while it could still run.}
  - {name: stats_since,          type: timestamptz, description: When the entry began to count. Needs pg_stat_kcache 2.3.}
key: [dbid, userid, queryid]
query: |
  SELECT dbid, userid, queryid, d.datname AS database_name,
         1000 * (plan_user_time + exec_user_time) AS user_time_ms, 1000 * (plan_system_time + exec_system_time) AS system_time_ms,
         plan_reads + exec_reads AS read_bytes, plan_writes + exec_writes AS written_bytes,
         plan_majflts + exec_majflts AS major_faults, plan_nivcsws + exec_nivcsws AS involuntary_switches,
         {{stats_since}}::timestamptz AS stats_since
  FROM {{schema}}.pg_stat_kcache() AS k
  LEFT JOIN pg_database AS d ON d.oid = k.dbid
  WHERE top
variants:
  - {extension_version: "2.3", parts: {stats_since: stats_since}}
