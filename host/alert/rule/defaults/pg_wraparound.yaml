name: pg_wraparound
description: Freezing is not keeping up, so the server is on its way to refusing writes.
collector: pg_wraparound_stats
unit: percent
warning: 50
critical: 74.5
window: 1h
query: |
  WITH ages AS (
      SELECT server_id, collection_time, database_name, 'XID' AS subject, xid_age AS age, xid_freeze_max_age AS freeze_age, xid_percent AS percent_used FROM recent
      UNION ALL
      SELECT server_id, collection_time, database_name, 'MultiXact', mxid_age, mxid_freeze_max_age, mxid_percent FROM recent
  ), trends AS (
      SELECT *, min(age) OVER same AS least_age, max(age) OVER same AS most_age, count(*) OVER same AS samples
      FROM ages
      WINDOW same AS (PARTITION BY server_id, database_name, subject)
  )
  -- To reach the freeze age and fall back is normal. To stay past it for the window, and not fall, is not.
  SELECT server_id, subject, percent_used AS value, concat('In ', database_name, ' the age is ', age, ', and freezing is forced at ', freeze_age, '.') AS detail,
         CASE WHEN age >= 2 * freeze_age OR percent_used >= critical THEN 'critical'
              WHEN age >= freeze_age AND (least_age >= freeze_age AND age = most_age AND samples > 1 OR (server_id, subject) IN (SELECT * FROM firing)) THEN 'warning' END AS severity
  FROM trends JOIN runs USING (server_id)
  WHERE collection_time = run_time
