-- Bytes read and written a second, over all files.
-- reads: file_io_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(read_bytes_delta)::float8 / greatest(@bucket, max(interval_seconds)) AS read_bytes_per_second,
    sum(write_bytes_delta)::float8 / greatest(@bucket, max(interval_seconds)) AS written_bytes_per_second
FROM file_io_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
