name: cpu_scheduler_stats
description: How many tasks are queueing for a processor or a worker.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {not_on: [azuredb], grants: [VIEW SERVER STATE]}
columns:
  - {name: scheduler_count, type: int64, unit: schedulers, description: Schedulers that run user queries.}
  - {name: offline_scheduler_count, type: int64, unit: schedulers, description: Those that licensing or affinity keeps from doing so.}
  - {name: runnable_tasks_count, type: int64, unit: tasks, description: Tasks that are ready and waiting for a processor.}
  - {name: max_runnable_tasks_count, type: int64, unit: tasks, description: The longest such queue on one scheduler.}
  - {name: work_queue_count, type: int64, unit: tasks, description: Tasks that are waiting for a worker.}
  - {name: current_tasks_count, type: int64, unit: tasks, description: All tasks.}
  - {name: current_workers_count, type: int64, unit: workers, description: Workers that exist.}
  - {name: active_workers_count, type: int64, unit: workers, description: Workers that have a task.}
  - {name: max_workers_count, type: int64, unit: workers, description: The most that there can be.}
  - {name: pending_disk_io_count, type: int64, unit: requests, description: Reads and writes under way.}
  - {name: node_count, type: int64, unit: nodes, description: "NUMA nodes that are online, soft ones included."}
query: |
  SELECT /* tidemark:cpu_scheduler_stats */
         s.scheduler_count, o.offline_scheduler_count, s.runnable_tasks_count, s.max_runnable_tasks_count,
         s.work_queue_count, s.current_tasks_count, s.current_workers_count, s.active_workers_count, i.max_workers_count,
         s.pending_disk_io_count, n.node_count
  FROM (SELECT COUNT(*) AS scheduler_count, SUM(v.runnable_tasks_count) AS runnable_tasks_count, MAX(v.runnable_tasks_count) AS max_runnable_tasks_count,
               SUM(v.work_queue_count) AS work_queue_count, SUM(v.current_tasks_count) AS current_tasks_count,
               SUM(v.current_workers_count) AS current_workers_count, SUM(v.active_workers_count) AS active_workers_count,
               SUM(v.pending_disk_io_count) AS pending_disk_io_count
        FROM sys.dm_os_schedulers AS v
        WHERE v.status = N'VISIBLE ONLINE') AS s
  CROSS JOIN (SELECT COUNT(*) AS offline_scheduler_count FROM sys.dm_os_schedulers AS v WHERE v.status = N'VISIBLE OFFLINE') AS o
  CROSS JOIN (SELECT COUNT(*) AS node_count FROM sys.dm_os_nodes AS v
              WHERE v.node_state_desc LIKE N'ONLINE%' AND v.node_state_desc NOT LIKE N'%DAC%') AS n
  CROSS JOIN sys.dm_os_sys_info AS i;
