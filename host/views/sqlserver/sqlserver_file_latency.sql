-- Each hour's mean read and write latency for each database file. It is NULL where there was no such I/O.
-- reads: file_io_stats
SELECT servers.name AS server, f.hour, f.database_name, f.file_name, f.file_type,
       f.read_stall_ms / nullif(f.reads, 0) AS read_latency_ms, f.write_stall_ms / nullif(f.writes, 0) AS write_latency_ms,
       f.reads, f.writes, f.read_bytes, f.write_bytes, f.physical_name, f.file_id, f.server_id
FROM (
    SELECT server_id, date_trunc('hour', collection_time) AS hour, database_name, file_id,
           max(file_name) AS file_name, max(file_type) AS file_type, max(physical_name) AS physical_name,
           CAST(sum(reads_delta) AS bigint) AS reads, CAST(sum(read_bytes_delta) AS bigint) AS read_bytes, CAST(sum(read_stall_ms_delta) AS float8) AS read_stall_ms,
           CAST(sum(writes_delta) AS bigint) AS writes, CAST(sum(write_bytes_delta) AS bigint) AS write_bytes, CAST(sum(write_stall_ms_delta) AS float8) AS write_stall_ms
    FROM file_io_stats
    WHERE reads_delta > 0 OR writes_delta > 0
    GROUP BY 1, 2, 3, 4
) AS f
JOIN servers ON servers.server_id = f.server_id
