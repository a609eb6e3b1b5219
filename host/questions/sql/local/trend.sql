-- Each machine's CPU use.
-- reads: local_cpu, servers
SELECT s.name AS server, to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, avg(cpu_percent) AS value
FROM servers s JOIN local_cpu USING (server_id)
WHERE collection_time >= @from AND collection_time < @to
GROUP BY 1, 2 ORDER BY 1, 2
