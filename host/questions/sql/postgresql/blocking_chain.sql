-- Who waited for whom, in the sample with the most waiting.
-- reads: pg_blocking_with_text
SELECT collection_time AS time, blocked_pid::text AS blocked_session, blocking_pid::text AS blocker_session,
    lock_mode AS wait, 1000 * wait_seconds AS wait_time_ms, lock_type AS resource, database_name,
    blocked_state, blocked_user AS blocked_login, blocked_application, left(blocked_query_text, 4000) AS blocked_text,
    blocking_state AS blocker_state, blocking_user AS blocker_login, blocking_application AS blocker_application, left(blocking_query_text, 4000) AS blocker_text
FROM pg_blocking_with_text
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND collection_time = (
    SELECT collection_time FROM pg_blocking
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1 ORDER BY sum(wait_seconds) DESC NULLS LAST, count(*) DESC, 1 DESC LIMIT 1
)
ORDER BY wait_seconds DESC NULLS LAST, blocked_pid, blocking_pid
