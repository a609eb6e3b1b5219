-- Bytes a second that sorts and hashes spilled to temporary files.
-- reads: pg_database_stats (or its rollup)
WITH runs AS (
    SELECT collection_time, max(interval_seconds) AS seconds, sum(temp_bytes_delta) AS temp_bytes
    FROM pg_database_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(temp_bytes)::float8 / nullif(sum(seconds) FILTER (WHERE temp_bytes IS NOT NULL), 0) AS temp_bytes_per_second
FROM runs
GROUP BY 1 ORDER BY 1
