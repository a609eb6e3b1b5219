name: pg_function_stats
description: Calls and time of each function. It needs track_functions.
engine: postgresql
kind: counters
interval: 3m
per_database: database_name
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: funcid,        type: int64, description: The function's oid.}
  - {name: schema_name,   type: text, description: The function's schema.}
  - {name: function_name, type: text, description: The function.}
  - {name: stats_reset,   type: timestamptz, description: "The last reset of any statistics in the database, or 1970 if none. The interval with a reset has no deltas."}
  - {name: calls,         type: int64, counter: true, unit: calls, description: Calls that ended.}
  - {name: total_time_ms, type: float64, counter: true, unit: ms, description: Time in it and in the functions that it called.}
  - {name: self_time_ms,  type: float64, counter: true, unit: ms, description: Time in it alone.}
key: [database_name, funcid, stats_reset]
query: |
  -- Resetting one object also moves the database's stats_reset, so that is part of the key and no epoch.
  SELECT funcid, schemaname AS schema_name, funcname AS function_name,
         (SELECT coalesce(stats_reset, 'epoch') FROM pg_stat_database WHERE datname = current_database()) AS stats_reset,
         calls, total_time AS total_time_ms, self_time AS self_time_ms
  FROM pg_stat_user_functions
