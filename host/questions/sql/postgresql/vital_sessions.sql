-- Each server's client sessions now, without Tidemark's own.
-- reads: pg_session_states, checkpoints, servers
SELECT s.name AS server, count(pid) FILTER (WHERE backend_type = 'client backend' AND t.state = 'active') AS active,
    count(pid) FILTER (WHERE backend_type = 'client backend') AS sessions
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN pg_session_states t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from AND application_name IS DISTINCT FROM 'tidemark'
WHERE c.collector = 'pg_session_states' AND c.last_success >= @from
GROUP BY 1
