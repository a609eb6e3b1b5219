name: database_states
description: The state of each database, such as ONLINE, RESTORING or SUSPECT.
engine: sqlserver
kind: snapshot
interval: 1m
requires: {not_on: [azuredb], grants: [VIEW ANY DATABASE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: database_id, type: int64, description: Its id on this server.}
  - {name: state_desc, type: text, description: "ONLINE, RESTORING, RECOVERING, RECOVERY_PENDING, SUSPECT, EMERGENCY or OFFLINE. RESTORING is normal for a log-shipping or mirror copy."}
  - {name: user_access_desc, type: text, description: "MULTI_USER, SINGLE_USER or RESTRICTED_USER."}
  - {name: is_read_only, type: bool, description: It takes no writes.}
  - {name: is_in_standby, type: bool, description: It is readable between log restores.}
  - {name: log_reuse_wait_desc, type: text, description: What kept its log from being reused at the last checkpoint.}
key: [database_name]
query: |
  SELECT /* tidemark:database_states */
         d.name AS database_name, d.database_id, d.state_desc, d.user_access_desc, d.is_read_only, d.is_in_standby, d.log_reuse_wait_desc
  FROM sys.databases AS d;
