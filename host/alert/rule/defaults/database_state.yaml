name: database_state
description: A database is damaged, or has stopped being online.
collector: database_states
window: 15m
query: |
  -- One that has been restoring or offline for as long as it was watched is meant to be.
  WITH databases AS (
      SELECT server_id, database_name, bool_or(state_desc = 'ONLINE') AS was_online, max(state_desc) FILTER (WHERE collection_time = run_time) AS state
      FROM recent JOIN runs USING (server_id)
      GROUP BY server_id, database_name
  ), odd AS (
      SELECT *, state IN ('SUSPECT', 'RECOVERY_PENDING', 'EMERGENCY') AS damaged FROM databases WHERE state <> 'ONLINE'
  )
  SELECT server_id, database_name AS subject, NULL AS value, CASE WHEN damaged THEN 'critical' ELSE 'warning' END AS severity, concat('It is ', state, '.') AS detail
  FROM odd
  WHERE damaged OR was_online OR (server_id, database_name) IN (SELECT server_id, subject FROM firing)
