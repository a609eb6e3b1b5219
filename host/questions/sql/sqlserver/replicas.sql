-- Each availability database on each replica, at the end of the range.
-- reads: ag_database_replica_states, collection_log
SELECT ag_name AS availability_group, replica_server_name AS replica, database_name, is_primary_replica AS is_primary, synchronization_state_desc AS state,
    synchronization_health_desc AS health, is_suspended AS suspended, log_send_queue_kb AS send_queue_kb, redo_queue_kb, secondary_lag_seconds AS lag_seconds, collection_time AS as_of
FROM ag_database_replica_states
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'ag_database_replica_states' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY 1, 2, 3
