-- When each channel was last told, as JSON, and the channels that have yet to hear of a rise.
ALTER TABLE tidemark_alerts ADD COLUMN told_times text DEFAULT '{}';
ALTER TABLE tidemark_alerts ADD COLUMN behind text DEFAULT '';

-- The config's maintenance window that made a mute. It is empty for one that a command made.
ALTER TABLE tidemark_alert_mutes ADD COLUMN maintenance text DEFAULT '';
