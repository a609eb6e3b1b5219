name: ag_replica_states
description: The role and health of each availability replica. A secondary sees only itself.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {not_on: [azuredb], grants: [VIEW SERVER STATE, VIEW ANY DEFINITION]}
columns:
  - {name: group_id, type: text, description: The availability group.}
  - {name: group_name, type: text, description: Its name.}
  - {name: replica_id, type: text, description: The replica.}
  - {name: replica_server_name, type: text, description: The server that holds it.}
  - {name: is_local, type: bool, description: "It is this server's."}
  - {name: role_desc, type: text, description: "PRIMARY, SECONDARY or RESOLVING."}
  - {name: availability_mode_desc, type: text, description: Whether commits wait for it.}
  - {name: failover_mode_desc, type: text, description: "AUTOMATIC, MANUAL or EXTERNAL."}
  - {name: operational_state_desc, type: text, description: Such as ONLINE or FAILED. Known for the local replica alone.}
  - {name: connected_state_desc, type: text, description: CONNECTED or DISCONNECTED.}
  - {name: recovery_health_desc, type: text, description: ONLINE once all its databases are. Known for the local replica alone.}
  - {name: synchronization_health_desc, type: text, description: "HEALTHY, PARTIALLY_HEALTHY or NOT_HEALTHY."}
  - {name: last_connect_error_number, type: int64, description: The last error in connecting to it.}
  - {name: last_connect_error_description, type: text, description: "That error's message."}
key: [group_id, replica_id]
query: |
  SELECT /* tidemark:ag_replica_states */
         s.group_id, g.name AS group_name, s.replica_id, r.replica_server_name, s.is_local, s.role_desc,
         r.availability_mode_desc, r.failover_mode_desc, s.operational_state_desc, s.connected_state_desc,
         s.recovery_health_desc, s.synchronization_health_desc, s.last_connect_error_number, s.last_connect_error_description
  FROM sys.dm_hadr_availability_replica_states AS s
  LEFT JOIN sys.availability_replicas AS r ON r.replica_id = s.replica_id
  LEFT JOIN sys.availability_groups AS g ON g.group_id = s.group_id;
