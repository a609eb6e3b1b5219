name: client_timeouts
description: Clients are cancelling their statements, as they do at a timeout.
collector: attention
unit: timeouts a minute
warning: 10
critical: 60
window: 3m
values: {warning_times_usual: 3, critical_times_usual: 10}
query: |
  WITH rates AS (
      SELECT server_id, sum(attention_count) / max(extract(epoch FROM run_time - since) / 60) AS rate
      FROM recent JOIN runs USING (server_id)
      WHERE coalesce(event_time, collection_time) > since - INTERVAL '1 minute'
      GROUP BY server_id
  ), minutes AS (
      -- The last day is left out, or a storm would raise its own threshold.
      SELECT server_id, sum(attention_count) AS timeouts, row_number() OVER (PARTITION BY server_id ORDER BY sum(attention_count) DESC) AS place
      FROM attention_events
      WHERE server_id IN (SELECT server_id FROM rates JOIN runs USING (server_id) WHERE rate >= least(warning, critical))
        AND collection_time BETWEEN @now - INTERVAL '8 days' AND @now - INTERVAL '1 day'
      GROUP BY server_id, date_trunc('minute', coalesce(event_time, collection_time))
  )
  -- The 11th busiest minute of a week is its 99.9th percentile.
  SELECT rates.server_id, rate AS value,
         CASE WHEN rate >= greatest(critical, critical_times_usual * timeouts) THEN 'critical'
              WHEN rate >= greatest(warning, warning_times_usual * timeouts) THEN 'warning' ELSE 'ok' END AS severity
  FROM rates JOIN runs USING (server_id) LEFT JOIN minutes ON minutes.server_id = rates.server_id AND place = 11
