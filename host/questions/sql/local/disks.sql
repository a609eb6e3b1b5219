-- How full each file system was at the end of the range.
-- reads: local_disks
SELECT mount_point, used_percent, available_bytes, total_bytes, inodes_used_percent, file_system, device, collection_time AS as_of
FROM local_disks
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM local_disks WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY used_percent DESC NULLS LAST, mount_point
