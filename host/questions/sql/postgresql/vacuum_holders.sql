-- What held vacuum back at the end of the range: the oldest holder of each kind.
-- reads: pg_xmin_horizon, collection_log
SELECT holder_kind AS kind, holder, xmin_age, held_seconds, state, database_name, user_name AS login, application_name AS application, collection_time AS as_of
FROM pg_xmin_horizon
WHERE server_id = @server AND collection_time >= @to - interval '1 day' AND collection_time = (
    SELECT max(collection_time) FROM collection_log
    WHERE server_id = @server AND collector = 'pg_xmin_horizon' AND status = 'ok' AND collection_time >= @to - interval '1 day' AND collection_time < @to
)
ORDER BY xmin_age DESC NULLS LAST
