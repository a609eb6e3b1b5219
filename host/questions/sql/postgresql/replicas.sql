-- Each connected standby or subscriber, at the end of the range.
-- reads: pg_replication_stats, collection_log
SELECT application_name AS replica, client_address, state, sync_state, slot_name, sent_lag_bytes AS unsent_bytes, replay_lag_bytes AS unreplayed_bytes,
    replay_lag_seconds, collection_time AS as_of
FROM pg_replication_stats
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'pg_replication_stats' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY replay_lag_bytes DESC NULLS LAST, 1
