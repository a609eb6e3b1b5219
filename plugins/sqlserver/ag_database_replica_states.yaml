name: ag_database_replica_states
description: Synchronization, queues and lag of each availability database. A secondary sees only itself.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {not_on: [azuredb], grants: [VIEW SERVER STATE, VIEW ANY DEFINITION]}
columns:
  - {name: group_id, type: text, description: The availability group's id.}
  - {name: ag_name, type: text, description: Its name.}
  - {name: replica_id, type: text, description: The replica's id.}
  - {name: replica_server_name, type: text, description: Its server.}
  - {name: database_name, type: text, description: The database.}
  - {name: is_local, type: bool, description: The replica is this server.}
  - {name: is_primary_replica, type: bool, description: The replica is the primary.}
  - {name: availability_mode_desc, type: text, description: SYNCHRONOUS_COMMIT or ASYNCHRONOUS_COMMIT.}
  - {name: synchronization_state_desc, type: text, description: "SYNCHRONIZED, SYNCHRONIZING, NOT SYNCHRONIZING, REVERTING or INITIALIZING."}
  - {name: synchronization_health_desc, type: text, description: "HEALTHY, PARTIALLY_HEALTHY or NOT_HEALTHY."}
  - {name: is_suspended, type: bool, description: Data movement is suspended. The queues and lag then say nothing.}
  - {name: suspend_reason_desc, type: text, description: Why.}
  - {name: log_send_queue_kb, type: int64, unit: kB, description: Log not yet sent to the replica.}
  - {name: log_send_rate_kb, type: int64, unit: kB, description: Log sent in a second while sending.}
  - {name: redo_queue_kb, type: int64, unit: kB, description: Log that the replica has yet to redo.}
  - {name: redo_rate_kb, type: int64, unit: kB, description: Log redone in a second while redoing.}
  - {name: secondary_lag_seconds, type: int64, unit: s, description: "How far the replica is behind, as the primary sees it."}
  - {name: last_commit_time, type: timestamp, description: The last commit that it has. An idle database's is old without any lag.}
  - {name: last_hardened_lsn, type: text, description: The end of the log that it has on disk.}
  - {name: last_commit_lsn, type: text, description: The last commit's place in the log.}
key: [group_id, replica_id, database_name]
query: |
  SELECT /* tidemark:ag_database_replica_states */
         s.group_id, g.name AS ag_name, s.replica_id, r.replica_server_name, CAST(DB_NAME(s.database_id) AS nvarchar(128)) AS database_name,
         s.is_local, s.is_primary_replica, r.availability_mode_desc, s.synchronization_state_desc, s.synchronization_health_desc,
         s.is_suspended, s.suspend_reason_desc, s.log_send_queue_size AS log_send_queue_kb, s.log_send_rate AS log_send_rate_kb,
         s.redo_queue_size AS redo_queue_kb, s.redo_rate AS redo_rate_kb, s.secondary_lag_seconds, s.last_commit_time,
         CAST(s.last_hardened_lsn AS varchar(30)) AS last_hardened_lsn, CAST(s.last_commit_lsn AS varchar(30)) AS last_commit_lsn
  FROM sys.dm_hadr_database_replica_states AS s
  LEFT JOIN sys.availability_groups AS g ON g.group_id = s.group_id
  LEFT JOIN sys.availability_replicas AS r ON r.replica_id = s.replica_id;
