-- The alerts that are firing now on any server, worst first. A stale one has lost its data, and has not recovered.
-- reads: tidemark_alerts, tidemark_alert_mutes, servers
SELECT s.name AS server, a.severity, a.rule, a.subject, a.value, a.unit, a.detail, a.since,
    a.stale_at < now() AS stale,
    EXISTS (
        SELECT 1 FROM tidemark_alert_mutes m
        WHERE m.expires_at > now() AND m.server IN ('', s.name) AND m.rule IN ('', a.rule) AND m.subject IN ('', a.subject)
    ) AS muted
FROM tidemark_alerts a JOIN servers s USING (server_id)
WHERE a.state = 'firing'
ORDER BY a.severity, a.since DESC, s.name, a.rule, a.subject
