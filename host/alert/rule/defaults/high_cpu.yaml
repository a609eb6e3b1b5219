name: high_cpu
description: The machine's CPU has stayed high.
collector: cpu_utilization
unit: percent
warning: 80
critical: 95
hold: 3
clear: 2
query: |
  -- Local time repeats an hour each autumn, so the newest row is found by collection time first.
  SELECT DISTINCT ON (server_id) server_id,
         sqlserver_cpu_utilization + coalesce(other_process_cpu_utilization, 0) AS value,
         coalesce(CAST(sample_time_utc AS text), CAST(sample_time AS text)) AS sample,
         concat('SQL Server itself uses ', CAST(sqlserver_cpu_utilization AS bigint), '%.') AS detail
  FROM runs LEFT JOIN recent USING (server_id)
  ORDER BY server_id, collection_time DESC, sample_time_utc DESC NULLS LAST, sample_time DESC
