-- Each server's CPU use.
-- reads: cpu_utilization_stats, servers
SELECT s.name AS server, to_timestamp(floor(date_part('epoch', sample_time_utc) / @bucket) * @bucket) AS time,
    avg(sqlserver_cpu_utilization + coalesce(other_process_cpu_utilization, 0)) AS value
FROM servers s JOIN cpu_utilization_stats USING (server_id)
WHERE sample_time_utc >= @from AND sample_time_utc < @to
GROUP BY 1, 2 ORDER BY 1, 2
