-- The UTC offset at each of 32 quarter hours from @first, in the server's time zone. Where the
-- server cannot name its zone, in every zone that agrees with what its clock showed at two moments.
WITH bits AS (SELECT n FROM (VALUES (0), (1)) AS v (n)),
quarters AS (
    SELECT DATEADD(MINUTE, 15 * (a.n + 2 * b.n + 4 * c.n + 8 * d.n + 16 * e.n), @first) AS quarter_start
    FROM bits AS a CROSS JOIN bits AS b CROSS JOIN bits AS c CROSS JOIN bits AS d CROSS JOIN bits AS e
),
zones AS (
    SELECT name
    FROM sys.time_zone_info
    WHERE (name = CURRENT_TIMEZONE_ID() OR NOT EXISTS (SELECT 1 FROM sys.time_zone_info AS z WHERE z.name = CURRENT_TIMEZONE_ID()))
      AND DATEPART(TZOFFSET, @now AT TIME ZONE name) = DATEPART(TZOFFSET, @now)
      AND DATEPART(TZOFFSET, @earlier AT TIME ZONE name) = DATEPART(TZOFFSET, @earlier)
)
SELECT /* tidemark:zone_offsets */
       q.quarter_start,
       MIN(DATEPART(TZOFFSET, q.quarter_start AT TIME ZONE z.name)) AS least_minutes,
       MAX(DATEPART(TZOFFSET, q.quarter_start AT TIME ZONE z.name)) AS most_minutes
FROM quarters AS q CROSS JOIN zones AS z
GROUP BY q.quarter_start;
