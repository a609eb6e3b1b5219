-- The requests that were running, in the last sample of the range.
-- reads: query_snapshots, collection_log
SELECT session_id::text AS session, status AS state, wait_type AS wait, elapsed_ms AS running_ms, cpu_time_ms AS cpu_ms, nullif(blocking_session_id, 0)::text AS blocked_by,
    database_name, login_name AS login, program_name AS application, left(query_text, 4000) AS query_text, collection_time AS as_of
FROM query_snapshots
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'query_snapshots' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY elapsed_ms DESC NULLS LAST, session_id
