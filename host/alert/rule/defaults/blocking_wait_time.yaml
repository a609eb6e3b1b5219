name: blocking_wait_time
description: Blocked sessions have together waited a long time.
collector: dmv_blocking_snapshot
enabled: false
unit: seconds
warning: 60
critical: 180
hold: 3
critical_hold: 1
query: |
  SELECT server_id, sum(wait_ms) / 1000.0 AS value, concat('Sessions blocked: ', count(*), '.') AS detail
  FROM (SELECT server_id, max(wait_time_ms) AS wait_ms FROM latest GROUP BY server_id, blocked_session_id) AS sessions
  GROUP BY server_id
