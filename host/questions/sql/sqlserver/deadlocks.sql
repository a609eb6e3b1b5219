-- Each deadlock, newest first.
-- reads: deadlocks
SELECT deadlock_time AS time, graph_hash AS id, database_name, process_count AS sessions, object_names AS objects,
    victim_login_name AS victim_login, victim_program_name AS victim_application, left(victim_text, 4000) AS victim_text
FROM deadlocks
WHERE server_id = @server AND deadlock_time >= @from AND deadlock_time < @to
ORDER BY deadlock_time DESC, graph_hash
