-- Each setting that changed, or began or ceased to wait for a restart, with the value before.
-- reads: pg_server_config
SELECT servers.name AS server, c.collection_time, c.name, c.old_setting, c.setting AS new_setting, c.unit, c.source, c.pending_restart, c.server_id
FROM (
    SELECT server_id, collection_time, name, setting, unit, source, pending_restart,
           lag(setting) OVER earlier AS old_setting, lag(pending_restart) OVER earlier AS was_pending
    FROM pg_server_config
    WINDOW earlier AS (PARTITION BY server_id, name ORDER BY collection_time)
) AS c
JOIN servers ON servers.server_id = c.server_id
WHERE c.was_pending IS NOT NULL AND (c.setting IS DISTINCT FROM c.old_setting OR c.pending_restart <> c.was_pending)
