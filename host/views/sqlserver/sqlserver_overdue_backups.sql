-- Databases that, at the last look, had no full backup in 7 days, no log backup in an hour, or no clean CHECKDB in 14 days.
-- reads: database_protection
SELECT servers.name AS server, p.database_name, p.full_overdue, p.log_overdue, p.checkdb_overdue, p.recovery_model,
       p.last_full_backup_time, p.last_log_backup_time, p.last_good_checkdb_time, p.is_replica, p.collection_time, p.server_id
FROM (
    -- A new database has as long for its first as an old one has between two. model's log is not backed up.
    SELECT d.*,
           NOT backups_are_managed AND coalesce(last_full_backup_time, create_time) < d.collection_time - INTERVAL '168 hours' AS full_overdue,
           NOT backups_are_managed AND recovery_model <> 'SIMPLE' AND database_name <> 'model'
               AND coalesce(last_log_backup_time, create_time) < d.collection_time - INTERVAL '1 hour' AS log_overdue,
           checkdb_never_run IS NOT NULL AND coalesce(last_good_checkdb_time, create_time) < d.collection_time - INTERVAL '336 hours' AS checkdb_overdue
    FROM database_protection AS d
    JOIN (SELECT server_id, max(collection_time) AS latest FROM database_protection GROUP BY 1) AS l
        ON l.server_id = d.server_id AND l.latest = d.collection_time
    WHERE state_desc = 'ONLINE' AND NOT is_copy
) AS p
JOIN servers ON servers.server_id = p.server_id
WHERE p.full_overdue OR p.log_overdue OR p.checkdb_overdue
