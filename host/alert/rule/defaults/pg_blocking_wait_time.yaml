name: pg_blocking_wait_time
description: Blocked sessions have together waited a long time.
collector: pg_blocking
enabled: false
unit: seconds
warning: 60
critical: 180
hold: 3
critical_hold: 1
query: |
  -- Before 14 the server does not say when a wait began.
  SELECT server_id, sum(seconds) AS value, concat('Sessions blocked: ', count(*), '.') AS detail
  FROM (SELECT server_id, max(coalesce(wait_seconds, blocked_query_seconds)) AS seconds FROM latest GROUP BY server_id, blocked_pid) AS sessions
  GROUP BY server_id
