name: ag_suspended
description: Data movement to a replica is suspended.
collector: ag_database_replica_states
unit: databases
warning: 1
query: |
  SELECT server_id, concat(ag_name, '/', replica_server_name) AS subject, count(*) AS value,
         min(concat(database_name, ': ', suspend_reason_desc)) AS detail
  FROM latest
  WHERE is_suspended
  GROUP BY server_id, ag_name, replica_server_name
