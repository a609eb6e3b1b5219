-- The head blocker of each chain in each sample, its statement, and how many sessions wait behind it.
-- reads: dmv_blocking_snapshots
SELECT servers.name AS server, b.collection_time, min(b.database_name) AS database_name, b.head_session_id,
       count(DISTINCT b.blocked_session_id) AS blocked_sessions, max(b.chain_depth) AS depth, max(b.wait_time_ms) AS longest_wait_ms,
       min(b.blocking_login_name) FILTER (WHERE b.chain_depth = 1) AS head_login_name,
       min(b.blocking_host_name) FILTER (WHERE b.chain_depth = 1) AS head_host_name,
       min(b.blocking_program_name) FILTER (WHERE b.chain_depth = 1) AS head_program_name,
       min(b.blocking_status) FILTER (WHERE b.chain_depth = 1) AS head_status,
       min(b.blocking_text) FILTER (WHERE b.chain_depth = 1) AS head_text, b.server_id
FROM dmv_blocking_snapshots AS b
JOIN servers ON servers.server_id = b.server_id
GROUP BY servers.name, b.server_id, b.collection_time, b.head_session_id
