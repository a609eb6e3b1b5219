-- The tables that are nearest to, or furthest past, their autovacuum threshold.
-- reads: pg_autovacuum_stats
WITH recent AS (
    SELECT * FROM pg_autovacuum_stats WHERE server_id = @server AND collection_time >= @to - interval '25 hours' AND collection_time < @to
), latest AS (
    SELECT database_name, max(collection_time) AS collection_time FROM recent GROUP BY 1
)
SELECT database_name, schema_name || '.' || table_name AS table_name, n_dead_tup::float8 AS dead_rows, n_live_tup::float8 AS live_rows,
    100 * n_dead_tup::float8 / nullif(vacuum_threshold, 0) AS of_threshold_percent, autovacuum_enabled AS autovacuum,
    greatest(last_vacuum, last_autovacuum) AS last_vacuum, greatest(last_analyze, last_autoanalyze) AS last_analyze, collection_time AS as_of
FROM recent JOIN latest USING (database_name, collection_time)
ORDER BY of_threshold_percent DESC NULLS LAST, 1, 2
