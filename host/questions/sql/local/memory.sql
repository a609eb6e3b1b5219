-- Memory and swap in use. Cache that the system would give up counts as available.
-- reads: local_memory (or its rollup)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    avg(used_bytes)::float8 AS used_bytes,
    avg(available_bytes)::float8 AS available_bytes,
    avg(swap_used_bytes)::float8 AS swap_bytes
FROM local_memory
WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
GROUP BY 1 ORDER BY 1
