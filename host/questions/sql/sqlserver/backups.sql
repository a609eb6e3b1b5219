-- Each database's last backups and clean CHECKDB, at the end of the range. The longest without a full backup come first.
-- reads: database_protection
SELECT database_name, recovery_model, last_full_backup_time AS last_full, last_diff_backup_time AS last_differential, last_log_backup_time AS last_log,
    last_good_checkdb_time AS last_good_checkdb,
    concat_ws(', ', CASE WHEN checkdb_never_run THEN 'never checked' END, CASE WHEN backups_are_managed THEN 'backed up by the cloud' END,
        CASE WHEN is_replica THEN 'may be backed up on another replica' END) AS remarks,
    collection_time AS as_of
FROM database_protection
WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time = (
    SELECT max(collection_time) FROM database_protection WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time < @to
)
ORDER BY last_full_backup_time NULLS FIRST, 1
