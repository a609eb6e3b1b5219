name: database_state
description: A database is damaged, or has stopped being online.
collector: database_states
window: 15m
query: |
  -- One that has been restoring or offline for as long as it was watched is meant to be.
  WITH odd AS (
      SELECT server_id, database_name, state_desc, state_desc IN ('SUSPECT', 'RECOVERY_PENDING', 'EMERGENCY') AS damaged FROM latest WHERE state_desc <> 'ONLINE'
  )
  SELECT server_id, database_name AS subject, NULL AS value, CASE WHEN damaged THEN 'critical' ELSE 'warning' END AS severity, concat('It is ', state_desc, '.') AS detail
  FROM odd
  WHERE damaged
     OR (server_id, database_name) IN (SELECT server_id, subject FROM firing)
     OR (server_id, database_name) IN (SELECT server_id, database_name FROM recent WHERE state_desc = 'ONLINE')
