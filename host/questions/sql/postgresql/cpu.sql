-- CPU use of the instance, where its cloud reports that.
-- reads: pg_cpu_utilization
SELECT to_timestamp(floor(date_part('epoch', sample_time) / @bucket) * @bucket) AS time, avg(cpu_percent) AS cpu_percent
FROM pg_cpu_utilization
WHERE server_id = @server AND sample_time >= @from AND sample_time < @to
GROUP BY 1 ORDER BY 1
