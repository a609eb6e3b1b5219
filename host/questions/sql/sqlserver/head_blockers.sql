-- The sessions at the head of a blocking chain, each at its worst moment, by the number that waited behind it.
-- reads: dmv_blocking_snapshots
WITH edges AS (
    SELECT * FROM dmv_blocking_snapshots WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
), moments AS (
    SELECT collection_time, head_session_id AS head, count(DISTINCT blocked_session_id) AS blocked, max(wait_time_ms) AS longest FROM edges GROUP BY 1, 2
), heads AS (
    SELECT m.*, e.database_name, e.blocking_login_name, e.blocking_program_name, e.blocking_status, e.blocking_text,
        row_number() OVER (same ORDER BY blocked DESC, longest DESC, m.collection_time DESC) AS place,
        min(m.collection_time) OVER same AS first_seen, max(m.collection_time) OVER same AS last_seen, max(longest) OVER same AS longest_wait
    FROM moments m JOIN edges e ON e.collection_time = m.collection_time AND e.blocking_session_id = m.head
    WINDOW same AS (PARTITION BY m.head, e.blocking_text)
)
SELECT collection_time AS time, head::text AS session, blocked AS blocked_sessions, longest_wait AS longest_wait_ms, first_seen, last_seen,
    database_name, blocking_login_name AS login, blocking_program_name AS application, blocking_status AS state, left(blocking_text, 4000) AS query_text
FROM heads
WHERE place = 1
-- A chain that many waited behind for an instant matters less than one that held them up.
ORDER BY blocked * longest_wait::float8 DESC, blocked DESC, time DESC
