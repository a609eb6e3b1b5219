-- How full each machine's fullest file system is now.
-- reads: local_disks, checkpoints, servers
SELECT s.name AS server, max(used_percent) AS fullest_disk_percent
FROM checkpoints c JOIN servers s USING (server_id)
LEFT JOIN local_disks t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND t.collection_time >= @from
WHERE c.collector = 'local_disks' AND c.last_success >= @from
GROUP BY 1
