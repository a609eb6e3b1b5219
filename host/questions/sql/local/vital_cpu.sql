-- Each machine's CPU use now.
-- reads: local_cpu, checkpoints, servers
SELECT s.name AS server, max(cpu_percent) AS cpu_percent, max(load_1m) AS load
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN local_cpu t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'local_cpu' AND c.last_success >= @from
GROUP BY 1
