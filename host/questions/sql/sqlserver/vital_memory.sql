-- Each server's page life expectancy now.
-- reads: memory_stats, checkpoints, servers
SELECT s.name AS server, max(page_life_expectancy_s) AS page_life_seconds
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN memory_stats t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'memory_stats' AND c.last_success >= @from
GROUP BY 1
