name: ag_failover
description: This server's role in an availability group has changed.
collector: ag_replica_states
window: 10m
query: |
  SELECT server_id, group_name AS subject, NULL AS value, 'warning' AS severity, false AS ongoing,
         concat('It is now ', (array_agg(role_desc ORDER BY collection_time DESC))[1], '.') AS detail
  FROM recent
  WHERE is_local
  GROUP BY server_id, group_name
  HAVING count(DISTINCT role_desc) > 1
