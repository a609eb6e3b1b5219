-- The mutes that are in force. An empty server, rule or subject stands for all.
-- reads: tidemark_alert_mutes
SELECT server, rule, subject, reason, created_at, expires_at FROM tidemark_alert_mutes WHERE expires_at > now() ORDER BY expires_at
