name: agent_alerts
description: SQL Server Agent's own alerts, and whether each tells anyone.
engine: sqlserver
kind: snapshot
interval: 15m
requires:
  not_on: [azuredb, managed_instance, rds]
  grants: [SELECT ON msdb.dbo.sysalerts, SELECT ON msdb.dbo.sysnotifications]
columns:
  - {name: alert_id, type: int64, description: The alert.}
  - {name: alert_name, type: text, description: Its name.}
  - {name: is_enabled, type: bool, description: It is enabled.}
  - {name: message_id, type: int64, description: "The error number that it is for, or 0."}
  - {name: severity, type: int64, description: "The severity that it is for, or 0."}
  - {name: database_name, type: text, description: The database that it is limited to.}
  - {name: performance_condition, type: text, description: The counter and the limit that it is for.}
  - {name: delay_between_responses, type: int64, unit: s, description: The least time between two responses.}
  - {name: occurrence_count, type: int64, unit: events, description: Times that it has fired since its count was reset.}
  - {name: last_occurrence_time, type: timestamp, description: "When it last fired, by the server's wall clock."}
  - {name: operator_count, type: int64, unit: operators, description: Operators that it notifies.}
  - {name: starts_job, type: bool, description: It starts a job.}
key: [alert_id]
query: |
  -- Dates and times are packed as yyyymmdd and hhmmss, and are 0 for never.
  SELECT /* tidemark:agent_alerts */
         a.id AS alert_id, a.name AS alert_name, CAST(a.enabled AS bit) AS is_enabled, a.message_id, a.severity, a.database_name,
         a.performance_condition, a.delay_between_responses, a.occurrence_count,
         CAST(DATEADD(second, a.last_occurrence_time / 10000 * 3600 + a.last_occurrence_time / 100 % 100 * 60 + a.last_occurrence_time % 100,
                      TRY_CAST(CAST(NULLIF(a.last_occurrence_date, 0) AS char(8)) AS datetime)) AS datetime) AS last_occurrence_time,
         (SELECT COUNT(*) FROM msdb.dbo.sysnotifications AS n WHERE n.alert_id = a.id) AS operator_count,
         CAST(CASE WHEN a.job_id <> '00000000-0000-0000-0000-000000000000' THEN 1 ELSE 0 END AS bit) AS starts_job
  FROM msdb.dbo.sysalerts AS a;
