-- Each machine's memory use now.
-- reads: local_memory, checkpoints, servers
SELECT s.name AS server, max(used_percent) AS memory_percent
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN local_memory t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'local_memory' AND c.last_success >= @from
GROUP BY 1
