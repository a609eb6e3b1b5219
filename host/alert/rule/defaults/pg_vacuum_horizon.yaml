name: pg_vacuum_horizon
description: Something keeps vacuum from removing dead rows.
collector: pg_xmin_horizon
unit: transactions
warning: 50000000
window: 30m
query: |
  -- The same holder must be in half of the window's samples.
  WITH holders AS (
      SELECT server_id, holder_kind, holder, count(*) AS held FROM recent GROUP BY server_id, holder_kind, holder
  ), windows AS (
      SELECT server_id, count(DISTINCT collection_time) AS samples FROM recent GROUP BY server_id
  )
  SELECT server_id, holder_kind AS subject, CASE WHEN 2 * held >= samples OR xmin_age < least(warning, critical) THEN xmin_age END AS value,
         concat('The holder is ', concat_ws(', ', holder, user_name, nullif(application_name, ''), state), '.') AS detail
  FROM latest JOIN holders USING (server_id, holder_kind, holder) JOIN windows USING (server_id) JOIN runs USING (server_id)
