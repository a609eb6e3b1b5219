-- Each server's transactions a second now.
-- reads: pg_database_stats, checkpoints, servers
SELECT s.name AS server, sum(xact_commit_delta)::float8 / nullif(max(interval_seconds), 0) AS commits_per_second
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN pg_database_stats t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'pg_database_stats' AND c.last_success >= @from
GROUP BY 1
