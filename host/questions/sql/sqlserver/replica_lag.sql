-- The most log that each secondary database had yet to receive and redo, in bytes.
-- reads: ag_database_replica_states
WITH points AS (
    SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, concat_ws(' ', replica_server_name, database_name) AS series, 1024 * max(log_send_queue_kb + redo_queue_kb)::float8 AS value
    FROM ag_database_replica_states
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1, 2
), largest AS (
    SELECT series FROM points GROUP BY 1 ORDER BY max(value) DESC NULLS LAST, series LIMIT 8
)
SELECT time, series, value FROM points JOIN largest USING (series) ORDER BY 1, 2
