name: pg_poison_wait
description: Sessions on Aurora have waited a long time for one another's pages.
collector: pg_wait_stats
unit: seconds
warning: 600
critical: 6000
window: 10m
query: |
  -- A delta that spans a gap counts only for the window's share of it. With no known delta, nothing was observed.
  SELECT server_id, wait_event AS subject,
         sum(wait_time_ms_delta * least(1, extract(epoch FROM run_time - since) / nullif(interval_seconds, 0))) / 1000 AS value
  FROM recent JOIN runs USING (server_id)
  WHERE upper(wait_type) = 'IPC' AND lower(wait_event) IN ('btreepage', 'bufferio')
  GROUP BY server_id, wait_event
  UNION ALL
  SELECT server_id, NULL, NULL FROM latest GROUP BY server_id HAVING count(wait_time_ms_delta) = 0
