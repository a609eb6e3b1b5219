-- A standby's own view of its replication, at the end of the range.
-- reads: pg_recovery_stats
SELECT receiver_status, sender_host, slot_name, replay_lag_bytes AS unreplayed_bytes, replay_lag_seconds, replay_paused, collection_time AS as_of
FROM pg_recovery_stats
WHERE server_id = @server AND collection_time >= @to - interval '1 hour' AND collection_time = (
    SELECT max(collection_time) FROM pg_recovery_stats WHERE server_id = @server AND collection_time >= @to - interval '1 hour' AND collection_time < @to
)
