name: memory_stats
description: The machine's memory, SQL Server's share of it, and its worker threads.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: total_physical_kb, type: int64, unit: kB, description: "The machine's memory. On Azure SQL Database, the most that the database may commit."}
  - {name: available_physical_kb, type: int64, unit: kB, description: The part that is free.}
  - {name: system_memory_state, type: text, description: How the operating system rates its free memory. NULL on Azure SQL Database.}
  - {name: target_server_kb, type: int64, unit: kB, description: What SQL Server aims to commit.}
  - {name: total_server_kb, type: int64, unit: kB, description: What it has committed.}
  - {name: buffer_pool_kb, type: int64, unit: kB, description: The part that caches database pages.}
  - {name: plan_cache_kb, type: int64, unit: kB, description: The part that caches plans.}
  - {name: page_life_expectancy_s, type: int64, unit: s, description: How long an unused page stays in the buffer pool.}
  - {name: memory_grants_pending, type: int64, unit: queries, description: Queries that wait for a memory grant.}
  - {name: max_workers, type: int64, unit: threads, description: The most worker threads allowed.}
  - {name: current_workers, type: int64, unit: threads, description: Worker threads that exist. NULL on Azure SQL Database.}
rollup: [available_physical_kb, target_server_kb, total_server_kb, buffer_pool_kb, plan_cache_kb, page_life_expectancy_s]
query: |
  SELECT /* tidemark:memory_stats */
         {{total}} AS total_physical_kb, {{available}} AS available_physical_kb, {{state}} AS system_memory_state,
         i.committed_target_kb AS target_server_kb, i.committed_kb AS total_server_kb,
         c.buffer_pool_kb, c.plan_cache_kb, c.page_life_expectancy_s, c.memory_grants_pending,
         i.max_workers_count AS max_workers, {{workers}} AS current_workers
  FROM sys.dm_os_sys_info AS i {{machine}}
  CROSS JOIN (
      SELECT MAX(CASE WHEN p.counter_name = N'Database Cache Memory (KB)' THEN p.cntr_value END) AS buffer_pool_kb,
             MAX(CASE WHEN p.counter_name = N'Cache Pages' AND p.instance_name = N'_Total' THEN p.cntr_value END) * 8 AS plan_cache_kb,
             MAX(CASE WHEN p.counter_name = N'Page life expectancy' AND p.object_name LIKE N'%Buffer Manager%' THEN p.cntr_value END) AS page_life_expectancy_s,
             MAX(CASE WHEN p.counter_name = N'Memory Grants Pending' THEN p.cntr_value END) AS memory_grants_pending
      FROM sys.dm_os_performance_counters AS p
  ) AS c;
variants:
  - on: azuredb
    parts:
      total: i.committed_target_kb
      available: i.committed_target_kb - i.committed_kb
      state: CAST(NULL AS nvarchar(256))
      workers: CAST(NULL AS int)
      machine: /* which has no view of the machine, and in a pool none of the schedulers */
  - parts:
      total: m.total_physical_memory_kb
      available: m.available_physical_memory_kb
      state: m.system_memory_state_desc
      workers: (SELECT SUM(s.current_workers_count) FROM sys.dm_os_schedulers AS s WHERE s.status = N'VISIBLE ONLINE')
      machine: CROSS JOIN sys.dm_os_sys_memory AS m
