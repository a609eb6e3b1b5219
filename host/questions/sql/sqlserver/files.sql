-- Each file's I/O, by the time that was spent waiting for it.
-- reads: file_io_stats (or its rollup)
SELECT database_name, file_name, file_type, sum(read_stall_ms_delta + write_stall_ms_delta)::float8 AS stall_ms,
    sum(read_bytes_delta)::float8 AS read_bytes, sum(read_stall_ms_delta)::float8 / nullif(sum(reads_delta)::float8, 0) AS mean_read_ms,
    sum(write_bytes_delta)::float8 AS written_bytes, sum(write_stall_ms_delta)::float8 / nullif(sum(writes_delta)::float8, 0) AS mean_write_ms
FROM file_io_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND reads_delta + writes_delta > 0
GROUP BY 1, 2, 3 ORDER BY stall_ms DESC, 1, 2
