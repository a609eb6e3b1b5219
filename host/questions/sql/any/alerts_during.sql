-- The alerts that were firing at any time in the range, worst first. One without resolved_at still is.
-- reads: tidemark_alert_history, tidemark_alerts
WITH events AS (
    SELECT rule, subject, since, severity, value, unit, detail, event_time, event FROM tidemark_alert_history WHERE server_id = @server AND since < @to
    UNION ALL
    SELECT rule, subject, since, severity, value, unit, detail, sampled_at, 'open' FROM tidemark_alerts WHERE server_id = @server AND since < @to AND state = 'firing'
)
SELECT since, max(event_time) FILTER (WHERE event = 'resolved') AS resolved_at, min(severity) AS severity, rule, subject,
    (array_agg(value ORDER BY event_time))[1] AS value, min(unit) AS unit, (array_agg(detail ORDER BY event_time))[1] AS detail
FROM events
GROUP BY since, rule, subject
HAVING max(event_time) >= @from OR bool_or(event = 'open')
ORDER BY 3, 1, rule, subject
