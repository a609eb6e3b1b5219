-- The graph of the newest deadlock with this id, as JSON.
-- reads: pg_deadlocks
SELECT sequence_time AS time, graph
FROM pg_deadlocks
WHERE server_id = @server AND sequence_time >= @from AND sequence_time < @to AND statements_hash = @id
ORDER BY sequence_time DESC LIMIT 1
