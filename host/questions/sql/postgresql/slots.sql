-- Each replication slot and the WAL that it keeps, at the end of the range.
-- reads: pg_replication_slot_stats, collection_log
SELECT slot_name, slot_type, database_name, active, wal_status, retained_bytes, safe_wal_size AS room_left_bytes, xmin_age, catalog_xmin_age, collection_time AS as_of
FROM pg_replication_slot_stats
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'pg_replication_slots' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY retained_bytes DESC NULLS LAST, 1
