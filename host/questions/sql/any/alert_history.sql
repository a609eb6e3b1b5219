-- When alerts fired and resolved, newest first: on the server whose name is given, or on all.
-- reads: tidemark_alert_history, servers
SELECT h.event_time AS time, s.name AS server, h.event, h.severity, h.rule, h.subject, h.value, h.unit, h.detail, h.muted, h.channels
FROM tidemark_alert_history h JOIN servers s USING (server_id)
WHERE h.event_time >= @from AND h.event_time < @to AND (@name = '' OR s.name = @name)
ORDER BY h.event_time DESC, h.serial DESC
