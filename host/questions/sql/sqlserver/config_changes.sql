-- The settings whose value changed, with the time at which that was seen.
-- reads: server_config
WITH readings AS (
    SELECT collection_time, name, value_in_use AS new_value, value AS configured,
        lag(value_in_use) OVER earlier AS old_value, lag(collection_time) OVER earlier AS unchanged_at
    FROM server_config
    WHERE server_id = @server AND collection_time < @to AND collection_time >= coalesce(
        (SELECT max(collection_time) FROM server_config WHERE server_id = @server AND collection_time < @from), @from)
    WINDOW earlier AS (PARTITION BY name ORDER BY collection_time)
)
SELECT collection_time AS time, name, old_value, new_value, configured, unchanged_at
FROM readings
WHERE unchanged_at IS NOT NULL AND old_value IS DISTINCT FROM new_value
ORDER BY 1 DESC, name
