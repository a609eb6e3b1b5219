name: agent_status
description: Whether SQL Server Agent is running, and when it next has a job.
engine: sqlserver
kind: snapshot
interval: 5m
retention: 7d
requires:
  not_on: [azuredb, rds]
  grants: [VIEW SERVER STATE, SELECT ON msdb.dbo.sysjobs, SELECT ON msdb.dbo.sysjobschedules]
columns:
  - {name: is_running, type: bool, description: "Its service is running, or it is connected to the server."}
  - {name: status_desc, type: text, description: "The state of its service. NULL where the server does not list one, as on Managed Instance."}
  - {name: startup_type_desc, type: text, description: "Automatic, Manual or Disabled."}
  - {name: enabled_job_count, type: int64, unit: jobs, description: Jobs that are enabled.}
  - {name: next_run_time, type: timestamp, description: "The earliest next run that the Agent has planned, by the server's wall clock. It plans every 20 minutes."}
query: |
  -- The service's name is translated, so its file identifies it. Dates and times are packed as yyyymmdd and hhmmss.
  SELECT /* tidemark:agent_status */
         CAST(CASE WHEN v.status = 4 OR EXISTS (SELECT 1 FROM sys.dm_exec_sessions AS s WHERE s.program_name = N'SQLAgent - Generic Refresher')
                   THEN 1 ELSE 0 END AS bit) AS is_running,
         v.status_desc, v.startup_type_desc, j.enabled_job_count,
         CAST(DATEADD(second, n.next_run_time / 10000 * 3600 + n.next_run_time / 100 % 100 * 60 + n.next_run_time % 100,
                      TRY_CAST(CAST(n.next_run_date AS char(8)) AS datetime)) AS datetime) AS next_run_time
  FROM (SELECT COUNT(*) AS enabled_job_count FROM msdb.dbo.sysjobs AS e WHERE e.enabled = 1) AS j
  OUTER APPLY (SELECT TOP (1) d.status, d.status_desc, d.startup_type_desc
               FROM sys.dm_server_services AS d
               WHERE UPPER(d.filename) LIKE N'%SQLAGENT%' OR d.servicename LIKE N'SQL Server Agent%') AS v
  OUTER APPLY (SELECT TOP (1) p.next_run_date, p.next_run_time
               FROM msdb.dbo.sysjobschedules AS p
               JOIN msdb.dbo.sysjobs AS e ON e.job_id = p.job_id
               WHERE e.enabled = 1 AND p.next_run_date > 0
               ORDER BY p.next_run_date, p.next_run_time) AS n;
