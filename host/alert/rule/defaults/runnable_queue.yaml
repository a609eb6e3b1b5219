name: runnable_queue
description: Tasks are queueing for a CPU.
collector: cpu_scheduler_stats
unit: tasks per scheduler
warning: 8
critical: 16
window: 5m
query: |
  SELECT server_id, CASE WHEN count(*) >= 3 THEN avg(1.0 * runnable_tasks_count / nullif(scheduler_count, 0)) END AS value
  FROM recent
  GROUP BY server_id
