-- The offsets from UTC that the server's clock has had, each with the time from which it was seen.
-- reads: cpu_utilization_stats
WITH samples AS (
    SELECT sample_time_utc AS since, round((date_part('epoch', sample_time) - date_part('epoch', sample_time_utc)) / 60) AS offset_minutes
    FROM cpu_utilization_stats
    WHERE server_id = @server AND sample_time_utc >= @from AND sample_time_utc < @to
), changes AS (
    SELECT *, lag(offset_minutes) OVER (ORDER BY since) AS earlier FROM samples
)
SELECT since, offset_minutes FROM changes WHERE earlier IS DISTINCT FROM offset_minutes ORDER BY since
