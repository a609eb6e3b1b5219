-- The load average of the last minute.
-- reads: local_cpu (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    avg(load_1m) AS load
FROM local_cpu
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
