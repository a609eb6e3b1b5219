-- The server's time zone. Tidemark's own session may hide TimeZone, so log_timezone stands in for it.
-- reads: pg_server_config
SELECT collection_time AS since, setting AS zone
FROM pg_server_config
WHERE name IN ('TimeZone', 'log_timezone') AND server_id = @server AND collection_time >= @to - interval '365 days' AND collection_time = (
    SELECT max(collection_time) FROM pg_server_config WHERE server_id = @server AND collection_time >= @to - interval '365 days' AND collection_time < @to
)
ORDER BY name = 'TimeZone' DESC LIMIT 1
