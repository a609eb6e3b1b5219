-- Bytes read and written a second, over all files.
-- reads: file_io_stats (or its rollup)
WITH files AS (
    SELECT floor(date_part('epoch', collection_time) / @bucket) AS bucket, sum(interval_seconds) AS runs_seconds,
        sum(read_bytes_delta)::float8 AS read_bytes, sum(write_bytes_delta)::float8 AS written_bytes
    FROM file_io_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1, database_name, file_id
), covered AS (
    SELECT *, greatest(runs_seconds, least((bucket + 1) * @bucket, date_part('epoch', @to)) - greatest(bucket * @bucket, date_part('epoch', @from))) AS seconds FROM files
)
SELECT to_timestamp(bucket * @bucket) AS time, sum(read_bytes / seconds) AS read_bytes_per_second, sum(written_bytes / seconds) AS written_bytes_per_second
FROM covered GROUP BY 1 ORDER BY 1
