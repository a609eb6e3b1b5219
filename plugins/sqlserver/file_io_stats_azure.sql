-- Hyperscale gives a false size on disk, and about 1 TB for its log.
SELECT /* tidemark:file_io_stats */
       DB_NAME() AS database_name, v.file_id, f.name AS file_name, f.type_desc AS file_type, f.physical_name,
       CAST(CASE WHEN f.type = 1 AND CAST(DATABASEPROPERTYEX(DB_NAME(), 'Edition') AS nvarchar(128)) = N'Hyperscale' THEN NULL ELSE f.size END * CAST(8192 AS bigint) AS bigint) AS size_bytes,
       v.num_of_reads AS reads, v.num_of_bytes_read AS read_bytes, v.io_stall_read_ms AS read_stall_ms, v.io_stall_queued_read_ms AS read_queued_ms,
       v.num_of_writes AS writes, v.num_of_bytes_written AS write_bytes, v.io_stall_write_ms AS write_stall_ms, v.io_stall_queued_write_ms AS write_queued_ms
FROM sys.dm_io_virtual_file_stats(DB_ID(), NULL) AS v
LEFT JOIN sys.database_files AS f ON f.file_id = v.file_id;
