-- The stretches of time in which a collector had no successful run, with the error of a run that failed there.
-- reads: collection_log
WITH runs AS (
    -- The name is the collector's, and the id the seconds between two runs that make a gap.
    SELECT collection_time AS run_time, status = 'ok' AS succeeded, message
    FROM collection_log
    WHERE server_id = @server AND collector = @name AND collection_time >= @from - @id * interval '1 second' AND collection_time < @to
    UNION ALL
    SELECT @from - @id * interval '1 second', true, ''
), numbered AS (
    SELECT *, count(*) FILTER (WHERE succeeded) OVER (ORDER BY run_time) AS stretch FROM runs
), stretches AS (
    SELECT min(run_time) AS began, lead(min(run_time), 1, @to) OVER (ORDER BY stretch) AS ended,
        count(*) FILTER (WHERE NOT succeeded) AS failed_runs, max(message) FILTER (WHERE NOT succeeded) AS message
    FROM numbered GROUP BY stretch
)
SELECT greatest(began, @from) AS "from", ended AS "to", date_part('epoch', ended - greatest(began, @from)) AS length_seconds,
    @name AS collector, failed_runs, coalesce(message, 'no run was recorded') AS cause
FROM stretches
WHERE ended - began > @id * interval '1 second' AND ended > @from
ORDER BY 1
