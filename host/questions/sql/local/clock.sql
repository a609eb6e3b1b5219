-- The offsets from UTC that the machine's clock has had, each with the time from which it was seen.
-- reads: local_cpu
WITH changes AS (
    SELECT collection_time AS since, utc_offset_minutes AS offset_minutes, lag(utc_offset_minutes) OVER (ORDER BY collection_time) AS earlier
    FROM local_cpu
    WHERE server_id = @server AND collection_time >= @from AND collection_time < @to AND utc_offset_minutes IS NOT NULL
)
SELECT since, offset_minutes FROM changes WHERE earlier IS DISTINCT FROM offset_minutes ORDER BY since
