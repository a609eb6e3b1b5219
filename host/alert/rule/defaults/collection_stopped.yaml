name: collection_stopped
description: No collector has succeeded on the server.
unit: minutes
warning: 30
hold: 2
query: |
  WITH silence AS (
      SELECT server_id, extract(epoch FROM @now - max(last_success)) / 60 AS minutes, min(interval_seconds) / 60 AS shortest,
             bool_or(status = 'unreachable') AND NOT bool_or(failing AND status <> 'unreachable') AS down,
             bool_and(failing) AS all_failing, max(concat(collector, ': ', message)) FILTER (WHERE failing) AS detail
      FROM latest
      WHERE failing OR status = 'ok'
      GROUP BY server_id
  )
  -- An outage is the other rule's to report, and says nothing either way here.
  SELECT server_id, CASE WHEN NOT down THEN round(minutes) END AS value, detail,
         CASE WHEN down THEN NULL WHEN minutes IS NULL THEN 'warning' WHEN minutes < 2 * shortest AND NOT all_failing THEN 'ok' END AS severity
  FROM silence
