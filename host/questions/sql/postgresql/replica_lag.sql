-- The most WAL that each standby had yet to replay, in bytes.
-- reads: pg_replication_stats
WITH points AS (
    SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, concat_ws(' ', application_name, client_address) AS series, max(replay_lag_bytes)::float8 AS value
    FROM pg_replication_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1, 2
), largest AS (
    SELECT series FROM points GROUP BY 1 ORDER BY max(value) DESC NULLS LAST, series LIMIT 8
)
SELECT time, series, value FROM points JOIN largest USING (series) ORDER BY 1, 2
