name: ag_disconnected
description: A replica is disconnected from its availability group.
collector: ag_replica_states
query: |
  SELECT server_id, concat(group_name, '/', replica_server_name) AS subject, NULL AS value, 'critical' AS severity
  FROM latest
  WHERE connected_state_desc = 'DISCONNECTED'
