-- How many runs of the named collector succeeded and failed. No rows means "none" only where one succeeded.
-- reads: collection_log
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    count(*) FILTER (WHERE status = 'ok') AS succeeded,
    count(*) FILTER (WHERE status NOT IN ('ok', 'not_applicable')) AS failed
FROM collection_log
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND collector = @name
GROUP BY 1 ORDER BY 1
