-- The graph of the newest deadlock whose id is given as the name: its processes and edges as JSON, and its XML.
-- reads: deadlocks
SELECT deadlock_time AS time, processes, edges, graph_xml
FROM deadlocks
WHERE server_id = @server AND deadlock_time >= @from AND deadlock_time < @to AND graph_hash = @name
ORDER BY deadlock_time DESC LIMIT 1
