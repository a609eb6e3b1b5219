name: tempdb_stats
description: What fills tempdb's data files, and the session that holds the most.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: user_objects_kb, type: int64, unit: kB, description: Temporary tables and table variables.}
  - {name: internal_objects_kb, type: int64, unit: kB, description: "Sorts, hashes and spools."}
  - {name: version_store_kb, type: int64, unit: kB, description: Row versions.}
  - {name: free_kb, type: int64, unit: kB, description: Unallocated space in the files as they are.}
  - {name: size_kb, type: int64, unit: kB, description: The data files' size.}
  - {name: ceiling_kb, type: int64, unit: kB, description: "The size that they may grow to, or their size now if one has no limit."}
  - {name: used_percent, type: float64, unit: percent, description: Allocated space against the ceiling.}
  - {name: can_grow_unlimited, type: bool, description: "A data file has no limit but its volume, so a high used_percent means growth is near."}
  - {name: top_session_id, type: int64, description: "The session that holds the most, if any holds some."}
  - {name: top_session_kb, type: int64, unit: kB, description: What it holds.}
rollup: [user_objects_kb, internal_objects_kb, version_store_kb, size_kb, used_percent]
query: |
  SELECT /* tidemark:tempdb_stats */
         u.user_objects_kb, u.internal_objects_kb, u.version_store_kb, u.free_kb, u.size_kb, c.ceiling_kb,
         CAST(u.size_kb - u.free_kb AS float) * 100 / NULLIF(c.ceiling_kb, 0) AS used_percent,
         CAST(f.unlimited AS bit) AS can_grow_unlimited, t.session_id AS top_session_id, t.held_kb AS top_session_kb
  FROM (
      SELECT SUM(s.user_object_reserved_page_count) * 8 AS user_objects_kb, SUM(s.internal_object_reserved_page_count) * 8 AS internal_objects_kb,
             SUM(s.version_store_reserved_page_count) * 8 AS version_store_kb, SUM(s.unallocated_extent_page_count) * 8 AS free_kb,
             SUM(s.total_page_count) * 8 AS size_kb
      FROM tempdb.sys.dm_db_file_space_usage AS s
  ) AS u
  CROSS JOIN (
      SELECT MAX(CASE WHEN d.max_size = -1 AND d.growth > 0 THEN 1 ELSE 0 END) AS unlimited,
             SUM(CAST(CASE WHEN d.growth > 0 AND d.max_size > d.size THEN d.max_size ELSE d.size END AS bigint)) * 8 AS limit_kb
      FROM tempdb.sys.database_files AS d
      WHERE d.type = 0
  ) AS f
  CROSS APPLY (SELECT CASE WHEN f.unlimited = 0 THEN f.limit_kb ELSE u.size_kb END AS ceiling_kb) AS c
  -- A running request's pages reach its session's count only when it ends.
  OUTER APPLY (
      SELECT TOP (1) h.session_id, SUM(h.pages) * 8 AS held_kb
      FROM (
          SELECT e.session_id, e.user_objects_alloc_page_count - e.user_objects_dealloc_page_count - COALESCE(e.user_objects_deferred_dealloc_page_count, 0)
                 + e.internal_objects_alloc_page_count - e.internal_objects_dealloc_page_count AS pages
          FROM tempdb.sys.dm_db_session_space_usage AS e
          UNION ALL
          SELECT k.session_id, k.user_objects_alloc_page_count - k.user_objects_dealloc_page_count
                 + k.internal_objects_alloc_page_count - k.internal_objects_dealloc_page_count
          FROM tempdb.sys.dm_db_task_space_usage AS k
      ) AS h
      GROUP BY h.session_id
      HAVING SUM(h.pages) > 0
      ORDER BY SUM(h.pages) DESC
  ) AS t;
