name: deadlocks
description: There have been deadlocks.
collector: deadlocks
unit: deadlocks
warning: 1
critical: 20
window: 1h
repeat: true
query: |
  SELECT server_id, count(*) AS value, bool_or(collection_time = run_time) AS ongoing,
         (array_agg(concat('The latest was in ', database_name, ', on ' || object_names, '.') ORDER BY deadlock_time DESC))[1] AS detail
  FROM recent JOIN runs USING (server_id)
  WHERE deadlock_time > since
  GROUP BY server_id
