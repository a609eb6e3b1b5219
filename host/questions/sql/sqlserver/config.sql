-- Each server option, at the end of the range.
-- reads: server_config
SELECT name, value_in_use, value AS configured, is_dynamic AS dynamic, collection_time AS as_of
FROM server_config
WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time = (
    SELECT max(collection_time) FROM server_config WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time < @to
)
ORDER BY name
