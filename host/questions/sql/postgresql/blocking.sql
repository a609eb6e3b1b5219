-- The most sessions that one sample found blocked.
-- reads: pg_blocking
WITH samples AS (
    SELECT collection_time, count(DISTINCT blocked_pid) AS blocked
    FROM pg_blocking
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, max(blocked) AS blocked_sessions
FROM samples
GROUP BY 1 ORDER BY 1
