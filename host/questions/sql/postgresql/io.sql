-- Blocks a second that were not in shared buffers, and so were read.
-- reads: pg_database_stats (or its rollup)
WITH runs AS (
    SELECT collection_time, max(interval_seconds) AS seconds, sum(blks_read_delta) AS blocks_read
    FROM pg_database_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(blocks_read)::float8 / nullif(sum(seconds) FILTER (WHERE blocks_read IS NOT NULL), 0) AS blocks_read_per_second
FROM runs
GROUP BY 1 ORDER BY 1
