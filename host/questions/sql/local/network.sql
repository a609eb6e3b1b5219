-- Traffic of all network interfaces together.
-- reads: local_network (or its rollup)
WITH runs AS (
    SELECT collection_time, sum(received_bytes_per_second) AS received, sum(sent_bytes_per_second) AS sent
    FROM local_network
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    avg(received) AS received_bytes_per_second, avg(sent) AS sent_bytes_per_second
FROM runs
GROUP BY 1 ORDER BY 1
