-- Each server's running requests now.
-- reads: query_snapshots, checkpoints, servers
SELECT s.name AS server, count(session_id) AS active
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN query_snapshots t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'query_snapshots' AND c.last_success >= @from
GROUP BY 1
