name: pg_server_config
description: Every setting, with credentials masked. The whole set is stored when any has changed, and once a day.
engine: postgresql
kind: snapshot
interval: 1h
retention: 365d
requires: {grants: [pg_monitor]}
columns:
  - {name: name,            type: text, description: The setting.}
  - {name: setting,         type: text, description: "Its value, as a new session of this login gets it."}
  - {name: unit,            type: text, description: "The value's unit, such as 8kB or ms."}
  - {name: source,          type: text, description: Where the value comes from. NULL for those that Tidemark's own transaction overrides.}
  - {name: context,         type: text, description: "What a change takes: postmaster means a restart."}
  - {name: pending_restart, type: bool, description: The file has a new value that waits for a restart.}
key: [name]
query: |
  SELECT name, CASE source WHEN 'session' THEN reset_val ELSE setting END AS setting, unit,
         nullif(source, 'session') AS source, context, pending_restart
  FROM pg_settings
  WHERE source <> 'client'
    AND name NOT IN ('application_name', 'client_encoding', 'transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
  ORDER BY name
