name: database_protection
description: Each database's last backups and last clean CHECKDB.
engine: sqlserver
kind: snapshot
interval: 1h
retention: 90d
requires: {grants: [VIEW SERVER STATE, VIEW ANY DATABASE, SELECT ON msdb.dbo.backupset]}
columns:
  - {name: database_name, type: text, description: The database. tempdb and snapshots are left out.}
  - {name: state_desc, type: text, description: As in database_states.}
  - {name: recovery_model, type: text, description: "FULL, BULK_LOGGED or SIMPLE."}
  - {name: create_time, type: timestamptz, description: "When it was created, restored or renamed, by the server's offset now."}
  - {name: last_full_backup_time, type: timestamptz, description: "The end of the last full backup, copy-only or not. NULL if this server records none in 60 days."}
  - {name: last_diff_backup_time, type: timestamptz, description: The same for a differential backup.}
  - {name: last_log_backup_time, type: timestamptz, description: The same for a log backup.}
  - {name: last_good_checkdb_time, type: timestamptz, description: The last CHECKDB that found no fault. NULL if never or unknown.}
  - {name: checkdb_never_run, type: bool, description: It has never had a clean CHECKDB. NULL where the server does not say.}
  - {name: backups_are_managed, type: bool, description: "Azure or Amazon RDS takes the backups, so do not judge them from here."}
  - {name: is_replica, type: bool, description: "It is in an availability group, so its backups may be recorded on another server."}
  - {name: is_copy, type: bool, description: "It is a standby or a secondary replica, whose backups are usually the primary's affair."}
key: [database_name]
query: |
  DECLARE @offset int = DATEPART(TZOFFSET, SYSDATETIMEOFFSET());

  SELECT /* tidemark:database_protection */
         d.name AS database_name, d.state_desc, d.recovery_model_desc AS recovery_model, TODATETIMEOFFSET(d.create_date, @offset) AS create_time,
         b.last_full_backup_time, b.last_diff_backup_time, b.last_log_backup_time,
         CASE WHEN c.checked > '19000102' THEN TODATETIMEOFFSET(c.checked, @offset) END AS last_good_checkdb_time,
         CAST(CASE WHEN c.checked > '19000102' THEN 0 WHEN c.checked IS NOT NULL THEN 1 END AS bit) AS checkdb_never_run,
         CAST({{managed}} AS bit) AS backups_are_managed,
         CAST(CASE WHEN d.replica_id IS NULL THEN 0 ELSE 1 END AS bit) AS is_replica,
         CAST(CASE WHEN d.is_in_standby = 1 OR {{secondary}} THEN 1 ELSE 0 END AS bit) AS is_copy
  FROM sys.databases AS d
  CROSS APPLY (SELECT CAST(DATABASEPROPERTYEX(d.name, 'LastGoodCheckDbTime') AS datetime) AS checked) AS c
  LEFT JOIN (
      SELECT s.database_name,
             MAX(CASE WHEN s.type = 'D' THEN s.finished END) AS last_full_backup_time,
             MAX(CASE WHEN s.type = 'I' THEN s.finished END) AS last_diff_backup_time,
             MAX(CASE WHEN s.type = 'L' THEN s.finished END) AS last_log_backup_time
      FROM ({{backups}}) AS s
      GROUP BY s.database_name
  ) AS b ON b.database_name COLLATE DATABASE_DEFAULT = d.name COLLATE DATABASE_DEFAULT
  WHERE d.name <> N'tempdb' AND d.source_database_id IS NULL AND {{visible}};
variants:
  - on: azuredb
    parts:
      managed: "1"
      visible: d.name = DB_NAME()
      secondary: 1 = 0
      backups: >-
        SELECT k.logical_database_name AS database_name, k.backup_type AS type, TODATETIMEOFFSET(k.backup_finish_date, 0) AS finished
        FROM sys.dm_database_backups AS k
  - {on: managed_instance, parts: {managed: "1"}}
  - {on: rds, parts: {managed: "1"}}
  # time_zone counts quarter hours, and is 127 where it is unknown. A backup from before
  # create_date is of an earlier database that had the name.
  - parts:
      managed: "0"
      visible: 1 = 1
      secondary: >-
        EXISTS (SELECT 1 FROM sys.dm_hadr_database_replica_states AS h WHERE h.database_id = d.database_id AND h.is_local = 1 AND h.is_primary_replica = 0)
      backups: >-
        SELECT k.database_name, k.type,
        TODATETIMEOFFSET(k.backup_finish_date, CASE WHEN k.time_zone BETWEEN -56 AND 56 THEN k.time_zone * 15 ELSE DATEPART(TZOFFSET, SYSDATETIMEOFFSET()) END) AS finished
        FROM msdb.dbo.backupset AS k
        JOIN sys.databases AS o ON o.name COLLATE DATABASE_DEFAULT = k.database_name COLLATE DATABASE_DEFAULT
        WHERE k.backup_finish_date >= DATEADD(DAY, -60, GETDATE()) AND k.backup_finish_date >= o.create_date
