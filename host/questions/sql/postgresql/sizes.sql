-- The size of each database at the end of the range.
-- reads: pg_database_size_stats
SELECT database_name, size_bytes, collection_time AS as_of
FROM pg_database_size_stats
WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time = (
    SELECT max(collection_time) FROM pg_database_size_stats WHERE server_id = @server AND collection_time >= @to - interval '3 days' AND collection_time < @to
)
ORDER BY size_bytes DESC NULLS LAST, 1
