-- Rows changed a second, in all databases.
-- reads: pg_database_stats (or its rollup)
WITH runs AS (
    SELECT collection_time, max(interval_seconds) AS seconds, sum(tup_inserted_delta) AS inserted, sum(tup_updated_delta) AS updated, sum(tup_deleted_delta) AS deleted
    FROM pg_database_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(inserted)::float8 / nullif(sum(seconds) FILTER (WHERE inserted IS NOT NULL), 0) AS inserted_per_second,
    sum(updated)::float8 / nullif(sum(seconds) FILTER (WHERE updated IS NOT NULL), 0) AS updated_per_second,
    sum(deleted)::float8 / nullif(sum(seconds) FILTER (WHERE deleted IS NOT NULL), 0) AS deleted_per_second
FROM runs
GROUP BY 1 ORDER BY 1
