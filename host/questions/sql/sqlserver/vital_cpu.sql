-- Each server's CPU use now.
-- reads: cpu_utilization_stats, servers
WITH recent AS (
    SELECT s.name AS server, sqlserver_cpu_utilization + coalesce(other_process_cpu_utilization, 0) AS cpu_percent,
        row_number() OVER (PARTITION BY s.name ORDER BY sample_time_utc DESC) AS age
    FROM servers s JOIN cpu_utilization_stats USING (server_id)
    WHERE sample_time_utc >= @from AND sample_time_utc < @to
)
SELECT server, cpu_percent FROM recent WHERE age = 1
