-- Bytes of WAL written a second.
-- reads: pg_write_stats (or its rollup)
WITH runs AS (
    SELECT collection_time, max(interval_seconds) AS seconds, sum(wal_bytes_delta) AS wal_bytes
    FROM pg_write_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(wal_bytes)::float8 / nullif(sum(seconds) FILTER (WHERE wal_bytes IS NOT NULL), 0) AS wal_bytes_per_second
FROM runs
GROUP BY 1 ORDER BY 1
