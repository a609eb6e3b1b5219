-- The sessions at the head of a blocking chain, each at its worst moment, by the number that waited behind it.
-- reads: pg_blocking, tidemark_texts
WITH RECURSIVE edges AS (
    SELECT * FROM pg_blocking WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
), behind (collection_time, head, session, wait_seconds) AS (
    SELECT collection_time, blocking_pid, blocked_pid, wait_seconds FROM edges WHERE blocking_is_head
    UNION
    SELECT b.collection_time, b.head, e.blocked_pid, e.wait_seconds
    FROM behind b JOIN edges e ON e.collection_time = b.collection_time AND e.blocking_pid = b.session
), moments AS (
    SELECT collection_time, head, count(DISTINCT session) AS blocked, max(wait_seconds) AS longest FROM behind GROUP BY 1, 2
), heads AS (
    SELECT m.*, e.database_name, e.blocking_user, e.blocking_application, e.blocking_state, e.blocking_query_hash,
        row_number() OVER (same ORDER BY blocked DESC, longest DESC NULLS LAST, m.collection_time DESC) AS place,
        min(m.collection_time) OVER same AS first_seen, max(m.collection_time) OVER same AS last_seen, max(longest) OVER same AS longest_wait
    FROM moments m JOIN edges e ON e.collection_time = m.collection_time AND e.blocking_pid = m.head
    WINDOW same AS (PARTITION BY m.head, e.blocking_query_hash)
)
SELECT h.collection_time AS time, head::text AS session, blocked AS blocked_sessions, 1000 * longest_wait AS longest_wait_ms, first_seen, last_seen,
    database_name, blocking_user AS login, blocking_application AS application, blocking_state AS state, left(t.body, 4000) AS query_text
FROM heads h
LEFT JOIN tidemark_texts t ON t.server_id = @server AND t.table_name = 'pg_blocking' AND t.column_name = 'blocking_query_text' AND t.hash = h.blocking_query_hash
WHERE place = 1
-- A chain that many waited behind for an instant matters less than one that held them up.
ORDER BY blocked * longest_wait DESC NULLS LAST, blocked DESC, time DESC
