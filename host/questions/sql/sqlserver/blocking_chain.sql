-- Who waited for whom, in the sample with the most waiting.
-- reads: dmv_blocking_snapshots
SELECT collection_time AS time, blocked_session_id::text AS blocked_session, blocking_session_id::text AS blocker_session,
    wait_type AS wait, wait_time_ms, wait_resource AS resource, database_name,
    blocked_login_name AS blocked_login, blocked_program_name AS blocked_application, left(blocked_text, 4000) AS blocked_text,
    blocking_status AS blocker_state, blocking_login_name AS blocker_login, blocking_program_name AS blocker_application, left(blocking_text, 4000) AS blocker_text
FROM dmv_blocking_snapshots
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND collection_time = (
    SELECT collection_time FROM dmv_blocking_snapshots
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1 ORDER BY sum(wait_time_ms) DESC, 1 DESC LIMIT 1
)
ORDER BY wait_time_ms DESC, blocked_session_id, blocking_session_id
