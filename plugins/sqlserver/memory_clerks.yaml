name: memory_clerks
description: The memory that each type of clerk holds, from 1 MB up.
engine: sqlserver
kind: snapshot
interval: 5m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: clerk_type, type: text, description: "The type, such as MEMORYCLERK_SQLBUFFERPOOL."}
  - {name: pages_kb, type: int64, unit: kB, description: Memory that it has as pages.}
  - {name: virtual_memory_committed_kb, type: int64, unit: kB, description: Virtual memory that it has committed.}
  - {name: awe_allocated_kb, type: int64, unit: kB, description: Memory that it has locked.}
key: [clerk_type]
query: |
  SELECT /* tidemark:memory_clerks */
         c.type AS clerk_type, SUM(c.pages_kb) AS pages_kb,
         SUM(c.virtual_memory_committed_kb) AS virtual_memory_committed_kb, SUM(c.awe_allocated_kb) AS awe_allocated_kb
  FROM sys.dm_os_memory_clerks AS c
  GROUP BY c.type
  HAVING SUM(c.pages_kb + c.virtual_memory_committed_kb + c.awe_allocated_kb) >= 1024;
