-- CPU use by SQL Server and by other processes.
-- reads: cpu_utilization_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', sample_time_utc) / @bucket) * @bucket) AS time,
    avg(sqlserver_cpu_utilization) AS sql_server_percent, avg(other_process_cpu_utilization) AS other_processes_percent
FROM cpu_utilization_stats
WHERE server_id = @server AND sample_time_utc >= @from AND sample_time_utc < @to
GROUP BY 1 ORDER BY 1
