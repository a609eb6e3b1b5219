SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- An index that has not been used has no row of usage, which means none.
SELECT /* tidemark:index_object_stats */
       i.object_id, i.index_id, s.name AS schema_name, o.name AS table_name, i.name AS index_name, i.type_desc,
       i.is_unique, i.is_primary_key, i.is_disabled, p.partition_count, p.row_count, p.reserved_kb, p.used_kb,
       COALESCE(u.user_seeks, 0) AS user_seeks, COALESCE(u.user_scans, 0) AS user_scans,
       COALESCE(u.user_lookups, 0) AS user_lookups, COALESCE(u.user_updates, 0) AS user_updates,
       u.last_user_seek, u.last_user_scan, u.last_user_lookup, u.last_user_update,
       w.forwarded_fetches, w.lock_wait_ms, w.lock_escalations, w.page_latch_wait_ms, w.page_io_latch_wait_ms
FROM sys.indexes AS i
JOIN sys.objects AS o ON o.object_id = i.object_id
JOIN sys.schemas AS s ON s.schema_id = o.schema_id
LEFT JOIN (SELECT d.object_id, d.index_id, COUNT_BIG(*) AS partition_count, SUM(d.row_count) AS row_count,
                  SUM(d.reserved_page_count) * 8 AS reserved_kb, SUM(d.used_page_count) * 8 AS used_kb
           FROM sys.dm_db_partition_stats AS d
           GROUP BY d.object_id, d.index_id) AS p ON p.object_id = i.object_id AND p.index_id = i.index_id
LEFT JOIN sys.dm_db_index_usage_stats AS u ON u.database_id = DB_ID() AND u.object_id = i.object_id AND u.index_id = i.index_id
LEFT JOIN (SELECT d.object_id, d.index_id, SUM(d.forwarded_fetch_count) AS forwarded_fetches,
                  SUM(d.row_lock_wait_in_ms + d.page_lock_wait_in_ms) AS lock_wait_ms, SUM(d.index_lock_promotion_count) AS lock_escalations,
                  SUM(d.page_latch_wait_in_ms) AS page_latch_wait_ms, SUM(d.page_io_latch_wait_in_ms) AS page_io_latch_wait_ms
           FROM sys.dm_db_index_operational_stats(DB_ID(), NULL, NULL, NULL) AS d
           GROUP BY d.object_id, d.index_id) AS w ON w.object_id = i.object_id AND w.index_id = i.index_id
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0 AND i.is_hypothetical = 0;
