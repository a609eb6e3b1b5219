name: pg_deadlocks
description: There have been deadlocks.
collector: pg_database_stats
unit: deadlocks
warning: 1
critical: 5
window: 1h
repeat: true
query: |
  SELECT server_id, sum(deadlocks_delta) AS value, bool_or(collection_time = run_time) AS ongoing,
         (array_agg(concat('The latest was in ', database_name, '.') ORDER BY collection_time DESC))[1] AS detail
  FROM recent JOIN runs USING (server_id)
  WHERE deadlocks_delta > 0
  GROUP BY server_id
