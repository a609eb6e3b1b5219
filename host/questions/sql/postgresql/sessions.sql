-- The sessions that were not idle, in the last sample of the range.
-- reads: pg_session_states_with_text, collection_log
SELECT pid::text AS session, state, wait_event_type || ':' || wait_event AS wait, query_seconds AS running_seconds, transaction_seconds,
    database_name, user_name AS login, application_name AS application, left(query_text, 4000) AS query_text, collection_time AS as_of
FROM pg_session_states_with_text
WHERE state <> 'idle' AND application_name IS DISTINCT FROM 'tidemark' AND server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'pg_session_states' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY transaction_seconds DESC NULLS LAST, pid
