-- Each server's blocked sessions now.
-- reads: dmv_blocking_snapshots, checkpoints, servers
SELECT s.name AS server, count(DISTINCT blocked_session_id) AS blocked
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN dmv_blocking_snapshots t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'dmv_blocking_snapshot' AND c.last_success >= @from
GROUP BY 1
