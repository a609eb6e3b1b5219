-- Each server's blocked sessions now.
-- reads: pg_blocking, checkpoints, servers
SELECT s.name AS server, count(DISTINCT blocked_pid) AS blocked
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN pg_blocking t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'pg_blocking' AND c.last_success >= @from
GROUP BY 1
