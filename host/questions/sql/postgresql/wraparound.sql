-- The age of each database's oldest transaction id.
-- reads: pg_wraparound_stats
WITH points AS (
    SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, database_name AS series, max(xid_age)::float8 AS value
    FROM pg_wraparound_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1, 2
), largest AS (
    SELECT series FROM points GROUP BY 1 ORDER BY max(value) DESC NULLS LAST, series LIMIT 8
)
SELECT time, series, value FROM points JOIN largest USING (series) ORDER BY 1, 2
