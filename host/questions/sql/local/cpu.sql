-- CPU use, as shares of all cores together.
-- reads: local_cpu (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    avg(user_percent) AS user_percent,
    avg(system_percent) AS system_percent,
    avg(iowait_percent) AS io_wait_percent,
    avg(steal_percent) AS steal_percent
FROM local_cpu
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
