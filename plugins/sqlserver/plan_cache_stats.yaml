name: plan_cache_stats
description: What the plan cache holds, and how much of it was used only once.
engine: sqlserver
kind: snapshot
interval: 5m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: cacheobjtype, type: text, description: "The kind of entry, such as Compiled Plan."}
  - {name: objtype, type: text, description: "What it is for, such as Adhoc, Prepared or Proc."}
  - {name: plan_count, type: int64, unit: plans, description: Entries.}
  - {name: size_bytes, type: int64, unit: bytes, description: Their memory.}
  - {name: use_count, type: int64, unit: uses, description: Times that they have been looked up.}
  - {name: single_use_plan_count, type: int64, unit: plans, description: Entries that have been used once.}
  - {name: single_use_size_bytes, type: int64, unit: bytes, description: Their memory.}
key: [cacheobjtype, objtype]
query: |
  -- Sizes and counts are int, and their sums pass 2^31 on an ordinary server.
  SELECT /* tidemark:plan_cache_stats */
         p.cacheobjtype, p.objtype, COUNT_BIG(*) AS plan_count,
         SUM(CAST(p.size_in_bytes AS bigint)) AS size_bytes, SUM(CAST(p.usecounts AS bigint)) AS use_count,
         COUNT_BIG(CASE WHEN p.usecounts = 1 THEN 1 END) AS single_use_plan_count,
         SUM(CASE WHEN p.usecounts = 1 THEN CAST(p.size_in_bytes AS bigint) ELSE 0 END) AS single_use_size_bytes
  FROM sys.dm_exec_cached_plans AS p
  GROUP BY p.cacheobjtype, p.objtype;
