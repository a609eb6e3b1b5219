name: query_store_forced_plans
description: The plans that Query Store forces, and whether forcing fails. It has no rows where Query Store is off.
engine: sqlserver
kind: snapshot
interval: 5m
per_database: database_name
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: plan_id, type: int64, description: The plan.}
  - {name: query_id, type: int64, description: Its query.}
  - {name: query_plan_hash, type: text, description: "The plan's hash."}
  - {name: plan_forcing_type_desc, type: text, description: "MANUAL, or AUTO for automatic tuning. NULL before 2017."}
  - {name: force_failure_count, type: int64, unit: failures, description: Compilations in which it could not be forced.}
  - {name: last_force_failure_reason_desc, type: text, description: "Why it last could not, or NONE."}
  - {name: last_execution_time, type: timestamptz, description: When it last ran.}
key: [plan_id]
query: |
  SELECT /* tidemark:query_store_forced_plans */
         p.plan_id, p.query_id, CONVERT(nvarchar(18), p.query_plan_hash, 1) AS query_plan_hash,
         CAST({{forcing_type}} AS nvarchar(60)) AS plan_forcing_type_desc, p.force_failure_count, p.last_force_failure_reason_desc,
         CAST(p.last_execution_time AS datetimeoffset) AS last_execution_time
  FROM sys.query_store_plan AS p
  WHERE p.is_forced_plan = 1
    AND EXISTS (SELECT 1 FROM sys.database_query_store_options AS o WHERE o.actual_state <> 0);
variants:
  - {version: 2017, parts: {forcing_type: p.plan_forcing_type_desc}}
