-- Each deadlock in the server's log, newest first.
-- reads: pg_deadlocks
SELECT sequence_time AS time, statements_hash::text AS id, database_name, process_count AS sessions, relation_name AS objects,
    user_name AS victim_login, application_name AS victim_application, left(victim_statement, 4000) AS victim_text
FROM pg_deadlocks
WHERE server_id = @server AND sequence_time >= @from AND sequence_time < @to
ORDER BY sequence_time DESC
