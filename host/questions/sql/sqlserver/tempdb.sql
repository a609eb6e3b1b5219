-- What fills tempdb.
-- reads: tempdb_stats (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    1024 * avg(user_objects_kb)::float8 AS user_objects_bytes,
    1024 * avg(internal_objects_kb)::float8 AS internal_objects_bytes,
    1024 * avg(version_store_kb)::float8 AS version_store_bytes
FROM tempdb_stats
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
