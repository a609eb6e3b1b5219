-- The average time of a read and of a write, over all files.
-- reads: file_io_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(read_stall_ms_delta)::float8 / nullif(sum(reads_delta)::float8, 0) AS read_ms,
    sum(write_stall_ms_delta)::float8 / nullif(sum(writes_delta)::float8, 0) AS write_ms
FROM file_io_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
