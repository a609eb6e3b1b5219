name: pg_high_cpu
description: The machine's CPU has stayed high.
collector: pg_cpu_utilization
unit: percent
warning: 80
critical: 95
hold: 3
clear: 2
window: 15m
query: |
  -- On Aurora Serverless the percentage is of the present capacity, so it is scaled to the ceiling.
  SELECT DISTINCT ON (server_id) server_id,
         cpu_percent * coalesce(serverless_capacity / nullif(serverless_max_capacity, 0), 1) AS value,
         sample_time AS sample
  FROM runs LEFT JOIN recent USING (server_id)
  ORDER BY server_id, collection_time DESC, sample_time DESC
