-- The number of deadlocks.
-- reads: deadlocks
SELECT to_timestamp(floor(date_part('epoch', deadlock_time) / @bucket) * @bucket) AS time, count(*) AS deadlocks
FROM deadlocks
WHERE server_id = @server AND deadlock_time >= @from AND deadlock_time < @to
GROUP BY 1 ORDER BY 1
