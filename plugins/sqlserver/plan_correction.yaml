name: plan_correction
description: The server's tuning recommendations, such as to go back to a query's last good plan.
engine: sqlserver
kind: snapshot
interval: 5m
per_database: database_name
requires: {version: 2017, grants: [VIEW SERVER STATE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: name, type: text, description: The recommendation.}
  - {name: type, type: text, description: "Its kind, such as FORCE_LAST_GOOD_PLAN."}
  - {name: option_state_desc, type: text, description: Whether automatic tuning of that kind is ON.}
  - {name: reason, type: text, description: What the server saw.}
  - {name: score, type: int64, description: "Its expected worth, from 0 to 100."}
  - {name: current_state, type: text, description: "Active, Verifying, Success, Reverted or Expired."}
  - {name: state_reason, type: text, description: Why it is in that state.}
  - {name: valid_since, type: timestamp, description: "When it was first made, as the server gives it."}
  - {name: last_refresh, type: timestamp, description: When it was last made.}
  - {name: query_id, type: int64, description: The query in Query Store.}
  - {name: regressed_plan_id, type: int64, description: The plan that is slower.}
  - {name: recommended_plan_id, type: int64, description: The plan that was faster.}
  - {name: regressed_cpu_time_us, type: float64, unit: us, description: "The slower plan's mean processor time."}
  - {name: recommended_cpu_time_us, type: float64, unit: us, description: "The faster plan's."}
  - {name: execute_action_initiated_by, type: text, description: "User or System, once it has been applied."}
  - {name: revert_action_initiated_by, type: text, description: "User or System, once it has been undone."}
key: [name]
query: |
  -- JSON_VALUE, unlike OPENJSON, works at every compatibility level.
  SELECT /* tidemark:plan_correction */
         r.name, r.type, o.actual_state_desc AS option_state_desc, r.reason, r.score,
         JSON_VALUE(r.state, '$.currentValue') AS current_state, JSON_VALUE(r.state, '$.reason') AS state_reason,
         CAST(r.valid_since AS datetime2) AS valid_since, CAST(r.last_refresh AS datetime2) AS last_refresh,
         TRY_CAST(JSON_VALUE(r.details, '$.planForceDetails.queryId') AS bigint) AS query_id,
         TRY_CAST(JSON_VALUE(r.details, '$.planForceDetails.regressedPlanId') AS bigint) AS regressed_plan_id,
         TRY_CAST(JSON_VALUE(r.details, '$.planForceDetails.recommendedPlanId') AS bigint) AS recommended_plan_id,
         TRY_CAST(JSON_VALUE(r.details, '$.planForceDetails.regressedPlanCpuTimeAverage') AS float) AS regressed_cpu_time_us,
         TRY_CAST(JSON_VALUE(r.details, '$.planForceDetails.recommendedPlanCpuTimeAverage') AS float) AS recommended_cpu_time_us,
         r.execute_action_initiated_by, r.revert_action_initiated_by
  FROM sys.dm_db_tuning_recommendations AS r
  LEFT JOIN sys.database_automatic_tuning_options AS o ON o.name COLLATE DATABASE_DEFAULT = r.type COLLATE DATABASE_DEFAULT;
