-- The head blocker of each lock chain in each sample, its statement, and how many sessions wait behind it.
-- reads: pg_blocking
WITH RECURSIVE behind AS (
    SELECT server_id, collection_time, blocking_pid AS head_pid, blocked_pid, blocked_query_seconds
    FROM pg_blocking
    WHERE blocking_is_head
    UNION -- drops repeats, so a loop ends
    SELECT b.server_id, b.collection_time, behind.head_pid, b.blocked_pid, b.blocked_query_seconds
    FROM behind
    JOIN pg_blocking AS b ON b.server_id = behind.server_id AND b.collection_time = behind.collection_time AND b.blocking_pid = behind.blocked_pid
), chains AS (
    SELECT server_id, collection_time, head_pid, count(DISTINCT blocked_pid) AS blocked_sessions, max(blocked_query_seconds) AS longest_blocked_seconds
    FROM behind
    GROUP BY 1, 2, 3
), heads AS (
    SELECT server_id, collection_time, blocking_pid, min(database_name) AS database_name, min(blocking_user) AS head_user,
           min(blocking_application) AS head_application, min(blocking_state) AS head_state,
           max(blocking_transaction_seconds) AS head_transaction_seconds, min(blocking_query_hash) AS hash
    FROM pg_blocking
    WHERE blocking_is_head
    GROUP BY 1, 2, 3
)
SELECT servers.name AS server, chains.collection_time, heads.database_name, head_pid, blocked_sessions, longest_blocked_seconds,
       head_user, head_application, head_state, head_transaction_seconds, texts.body AS head_query_text, chains.server_id
FROM chains
JOIN heads ON heads.server_id = chains.server_id AND heads.collection_time = chains.collection_time AND heads.blocking_pid = chains.head_pid
JOIN servers ON servers.server_id = chains.server_id
LEFT JOIN tidemark_texts AS texts
    ON texts.server_id = chains.server_id AND texts.table_name = 'pg_blocking' AND texts.column_name = 'blocking_query_text' AND texts.hash = heads.hash
