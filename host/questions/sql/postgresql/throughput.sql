-- Transactions a second, in all databases.
-- reads: pg_database_stats (or its rollup)
WITH runs AS (
    SELECT collection_time, max(interval_seconds) AS seconds, sum(xact_commit_delta) AS commits, sum(xact_rollback_delta) AS rollbacks
    FROM pg_database_stats
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to
    GROUP BY 1
)
SELECT to_timestamp(floor(date_part('epoch', collection_time) / @bucket) * @bucket) AS time,
    sum(commits)::float8 / nullif(sum(seconds) FILTER (WHERE commits IS NOT NULL), 0) AS commits_per_second,
    sum(rollbacks)::float8 / nullif(sum(seconds) FILTER (WHERE rollbacks IS NOT NULL), 0) AS rollbacks_per_second
FROM runs
GROUP BY 1 ORDER BY 1
