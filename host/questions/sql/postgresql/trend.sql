-- Each server's commits a second.
-- reads: pg_database_stats, servers
WITH runs AS (
    SELECT s.name AS server, collection_time, max(interval_seconds) AS seconds, sum(xact_commit_delta) AS commits
    FROM servers s JOIN pg_database_stats USING (server_id)
    WHERE collection_time >= @from AND collection_time < @to AND xact_commit_delta IS NOT NULL
    GROUP BY 1, 2
)
SELECT server, to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time, sum(commits)::float8 / nullif(sum(seconds), 0) AS value
FROM runs
GROUP BY 1, 2 ORDER BY 1, 2
