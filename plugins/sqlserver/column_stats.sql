SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- The function gives nothing for a table that the login may not select from.
SELECT /* tidemark:column_stats */
       sc.name AS schema_name, t.name AS table_name, s.name AS statistic_name, s.auto_created, s.has_filter,
       p.last_updated, p.[rows] AS table_rows, p.rows_sampled,
       CAST(CASE WHEN p.object_id IS NULL THEN 1 ELSE 0 END AS bit) AS unreadable
FROM sys.stats AS s
JOIN sys.tables AS t ON t.object_id = s.object_id
JOIN sys.schemas AS sc ON sc.schema_id = t.schema_id
OUTER APPLY sys.dm_db_stats_properties(s.object_id, s.stats_id) AS p
WHERE t.is_ms_shipped = 0
  AND (p.last_updated >= @since
       OR p.object_id IS NULL AND HAS_PERMS_BY_NAME(QUOTENAME(sc.name) + N'.' + QUOTENAME(t.name), N'OBJECT', N'SELECT') = 0);
