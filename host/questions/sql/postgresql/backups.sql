-- WAL archiving, as last seen to change. PostgreSQL keeps no record of base backups.
-- reads: pg_archiver_stats
SELECT archive_mode, is_failing AS failing, last_archived_time, last_archived_wal, last_failed_time, ready_files AS files_waiting, wal_directory_bytes, collection_time AS as_of
FROM pg_archiver_stats
WHERE server_id = @server AND collection_time >= @to - interval '30 days' AND collection_time = (
    SELECT max(collection_time) FROM pg_archiver_stats WHERE server_id = @server AND collection_time >= @to - interval '30 days' AND collection_time < @to
)
