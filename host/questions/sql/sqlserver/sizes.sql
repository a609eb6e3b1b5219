-- The size of each file, and the free space of its volume, at the end of the range.
-- reads: database_size_stats
WITH recent AS (
    SELECT * FROM database_size_stats WHERE server_id = @server AND collection_time >= @to - interval '25 hours' AND collection_time < @to
), latest AS (
    SELECT database_name, max(collection_time) AS collection_time FROM recent GROUP BY 1
)
SELECT database_name, file_name, file_type, size_bytes, 100 * used_bytes::float8 / nullif(size_bytes, 0) AS used_percent,
    volume_mount_point AS volume, volume_free_bytes, collection_time AS as_of
FROM recent JOIN latest USING (database_name, collection_time)
ORDER BY size_bytes DESC NULLS LAST, 1, 2
