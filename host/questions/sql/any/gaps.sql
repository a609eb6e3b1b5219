-- The stretches of time in which a collector had no successful run, with the error of a run that failed there.
-- reads: collection_log (or its rollup)
WITH lines AS (
    -- The name lists collectors, with commas between, and the id is the seconds between two runs that make a gap.
    SELECT collector, collection_time, status, message FROM collection_log
    WHERE server_id = @server AND collection_time >= @from - @id * interval '1 second' AND collection_time < @rolled_from
    UNION ALL
    SELECT collector, collection_time, status, message FROM collection_log
    WHERE server_id = @server AND collection_time >= @rolled_to AND collection_time < @to
), runs AS (
    SELECT collector, collection_time, last_success, failed_runs, message, longest_pause_seconds FROM tidemark_log_hourly
    WHERE server_id = @server AND collection_time >= @rolled_from AND collection_time < @rolled_to
    UNION ALL
    SELECT collector, collection_time, CASE WHEN status = 'ok' THEN collection_time END,
        CASE WHEN status = 'ok' THEN 0 ELSE 1 END, CASE WHEN status <> 'ok' THEN message END, NULL
    FROM lines
    UNION ALL
    SELECT unnest(string_to_array(@name, ',')), @from - @id * interval '1 second', @from - @id * interval '1 second', 0, NULL, NULL
), numbered AS (
    SELECT *, count(last_success) OVER (PARTITION BY collector ORDER BY collection_time) AS stretch
    FROM runs WHERE collector = ANY (string_to_array(@name, ','))
), pauses AS (
    SELECT collector, max(last_success) AS began, lead(min(collection_time), 1, @to) OVER (PARTITION BY collector ORDER BY stretch) AS ended,
        CAST(sum(failed_runs) AS bigint) AS failed_runs, max(message) AS message, greatest(@id, max(longest_pause_seconds)) AS longest
    FROM numbered GROUP BY collector, stretch
)
SELECT greatest(began, @from) AS "from", ended AS "to", date_part('epoch', ended - greatest(began, @from)) AS length_seconds,
    collector, failed_runs, coalesce(message, 'no run was recorded') AS cause
FROM pauses
WHERE ended - began > longest * interval '1 second' AND ended > @from
ORDER BY 1, collector
