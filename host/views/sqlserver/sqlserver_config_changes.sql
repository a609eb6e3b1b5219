-- Each server option whose set value or value in use changed between two readings, with the values before.
-- reads: server_config
SELECT servers.name AS server, c.collection_time, c.previous_time, c.name, c.old_value, c.value AS new_value,
       c.old_value_in_use, c.value_in_use AS new_value_in_use, c.server_id
FROM (
    SELECT server_id, collection_time, name, value, value_in_use,
           lag(collection_time) OVER earlier AS previous_time, lag(value) OVER earlier AS old_value, lag(value_in_use) OVER earlier AS old_value_in_use
    FROM server_config
    WINDOW earlier AS (PARTITION BY server_id, name ORDER BY collection_time)
) AS c
JOIN servers ON servers.server_id = c.server_id
WHERE c.value <> c.old_value OR c.value_in_use <> c.old_value_in_use
