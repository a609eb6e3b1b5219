-- The instant at which log_timezone showed a wall clock ($1, as if in UTC) and an abbreviation.
SELECT min(instant)
FROM generate_series($1::timestamptz - interval '16 hours', $1::timestamptz + interval '16 hours', interval '15 minutes') AS instant
WHERE instant::timestamp = $1::timestamptz AT TIME ZONE INTERVAL '0' AND to_char(instant, 'TZ') = upper($2)
