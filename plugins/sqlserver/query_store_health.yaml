name: query_store_health
description: Whether Query Store is recording in each database, and how full it is.
engine: sqlserver
kind: snapshot
interval: 1h
per_database: database_name
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: desired_state_desc, type: text, description: The state that was asked for.}
  - {name: actual_state_desc, type: text, description: "OFF, READ_ONLY, READ_WRITE, READ_CAPTURE_SECONDARY or ERROR."}
  - {name: readonly_reason, type: int64, description: "Bits that say why it is read-only. 65536 is full, and 8 is a secondary replica."}
  - {name: current_storage_size_mb, type: int64, unit: MB, description: Its size.}
  - {name: max_storage_size_mb, type: int64, unit: MB, description: The size at which it stops recording.}
  - {name: query_capture_mode_desc, type: text, description: "ALL, AUTO, CUSTOM or NONE."}
  - {name: size_based_cleanup_mode_desc, type: text, description: AUTO or OFF.}
  - {name: stale_query_threshold_days, type: int64, unit: days, description: How long it keeps a query.}
  - {name: interval_length_minutes, type: int64, unit: minutes, description: The length of its intervals.}
  - {name: flush_interval_seconds, type: int64, unit: s, description: How often it is written to disk.}
  - {name: max_plans_per_query, type: int64, unit: plans, description: The most that it keeps for a query.}
  - {name: wait_stats_capture_mode_desc, type: text, description: Whether it records waits. NULL before 2017.}
key: [database_name]
query: |
  SELECT /* tidemark:query_store_health */
         o.desired_state_desc, o.actual_state_desc, o.readonly_reason, o.current_storage_size_mb, o.max_storage_size_mb,
         o.query_capture_mode_desc, o.size_based_cleanup_mode_desc, o.stale_query_threshold_days, o.interval_length_minutes,
         o.flush_interval_seconds, o.max_plans_per_query, CAST({{wait_capture}} AS nvarchar(60)) AS wait_stats_capture_mode_desc
  FROM sys.database_query_store_options AS o;
variants:
  - {version: 2017, parts: {wait_capture: o.wait_stats_capture_mode_desc}}
