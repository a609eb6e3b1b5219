-- The settings that are not at their defaults, at the end of the range.
-- reads: pg_server_config
SELECT name, setting, unit, source, pending_restart, collection_time AS as_of
FROM pg_server_config
WHERE (source <> 'default' OR pending_restart) AND server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time = (
    SELECT max(collection_time) FROM pg_server_config WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time < @to
)
ORDER BY name
