SELECT /* tidemark:file_io_stats */
       d.name AS database_name, v.file_id, f.name AS file_name, f.type_desc AS file_type, f.physical_name, v.size_on_disk_bytes AS size_bytes,
       v.num_of_reads AS reads, v.num_of_bytes_read AS read_bytes, v.io_stall_read_ms AS read_stall_ms, v.io_stall_queued_read_ms AS read_queued_ms,
       v.num_of_writes AS writes, v.num_of_bytes_written AS write_bytes, v.io_stall_write_ms AS write_stall_ms, v.io_stall_queued_write_ms AS write_queued_ms
FROM sys.dm_io_virtual_file_stats(NULL, NULL) AS v
JOIN sys.databases AS d ON d.database_id = v.database_id
LEFT JOIN sys.master_files AS f ON f.database_id = v.database_id AND f.file_id = v.file_id;
