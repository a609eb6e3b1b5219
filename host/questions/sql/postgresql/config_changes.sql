-- The settings whose value changed, with the time at which that was seen.
-- reads: pg_server_config
WITH readings AS (
    SELECT collection_time, name, setting AS new_value, unit, source, pending_restart,
        lag(setting) OVER earlier AS old_value, lag(collection_time) OVER earlier AS unchanged_at
    FROM pg_server_config
    WHERE server_id = @server AND collection_time < @to AND collection_time >= coalesce(
        (SELECT max(collection_time) FROM pg_server_config WHERE server_id = @server AND collection_time < @from), @from)
    WINDOW earlier AS (PARTITION BY name ORDER BY collection_time)
)
SELECT collection_time AS time, name, old_value, new_value, unit, source, pending_restart, unchanged_at
FROM readings
WHERE unchanged_at IS NOT NULL AND old_value IS DISTINCT FROM new_value
ORDER BY 1 DESC, name
