name: server_unreachable
description: The server does not answer.
query: |
  -- Its most frequent collectors know first. One that fails alone is no outage.
  WITH collectors AS (
      SELECT server_id, collector, rank() OVER (PARTITION BY server_id ORDER BY min(interval_seconds)) AS place,
             (array_agg(status ORDER BY last_run DESC))[1] AS status, max(message) FILTER (WHERE status = 'unreachable') AS message
      FROM latest
      WHERE failing OR status = 'ok'
      GROUP BY server_id, collector
  )
  SELECT server_id, NULL AS value, 'critical' AS severity, max(message) AS detail
  FROM collectors
  WHERE place = 1
  GROUP BY server_id
  HAVING bool_and(status = 'unreachable')
