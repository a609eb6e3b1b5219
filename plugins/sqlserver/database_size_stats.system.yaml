name: database_size_stats
description: The size, use and growth of each database file, and the free space of its volume.
engine: sqlserver
kind: snapshot
interval: 1h
retention: 90d
per_database: database_name
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: file_id, type: int64, description: The file's id in it.}
  - {name: file_name, type: text, description: Its logical name.}
  - {name: file_type, type: text, description: ROWS or LOG.}
  - {name: physical_name, type: text, description: Its path.}
  - {name: size_bytes, type: int64, unit: bytes, description: Its size. NULL for a Hyperscale log.}
  - {name: used_bytes, type: int64, unit: bytes, description: The part in use.}
  - {name: max_size_bytes, type: int64, unit: bytes, description: The size that it may grow to. NULL without a limit.}
  - {name: growth_bytes, type: int64, unit: bytes, description: Its next growth. 0 if it cannot grow.}
  - {name: is_percent_growth, type: bool, description: It grows by a percentage.}
  - {name: vlf_count, type: int64, unit: files, description: "A log's virtual log files, from SQL Server 2017."}
  - {name: volume_mount_point, type: text, description: "Its volume. Files share one, so take the volume's sizes once. NULL on Azure SQL Database."}
  - {name: volume_total_bytes, type: int64, unit: bytes, description: The volume's size.}
  - {name: volume_free_bytes, type: int64, unit: bytes, description: The volume's free space.}
key: [database_name, file_id]
query: |
  SELECT /* tidemark:database_size_stats */
         f.file_id, f.name AS file_name, f.type_desc AS file_type, f.physical_name,
         CASE WHEN f.type = 1 AND CAST(DATABASEPROPERTYEX(DB_NAME(), 'Edition') AS nvarchar(128)) = N'Hyperscale' THEN NULL
              ELSE CAST(f.size AS bigint) * 8192 END AS size_bytes,
         CAST(FILEPROPERTY(f.name, 'SpaceUsed') AS bigint) * 8192 AS used_bytes,
         CAST(CASE WHEN f.growth = 0 THEN f.size WHEN f.max_size > 0 THEN f.max_size END AS bigint) * 8192 AS max_size_bytes,
         CASE WHEN f.is_percent_growth = 1 THEN CAST(f.size AS bigint) * f.growth / 100 ELSE f.growth END * 8192 AS growth_bytes,
         f.is_percent_growth, CAST({{vlfs}} AS int) AS vlf_count,
         v.volume_mount_point, v.total_bytes AS volume_total_bytes, v.available_bytes AS volume_free_bytes
  FROM sys.database_files AS f
  OUTER APPLY {{volume}} AS v
  WHERE f.type IN (0, 1) AND f.state = 0;
variants:
  - on: azuredb
    parts:
      volume: (SELECT CAST(NULL AS nvarchar(256)) AS volume_mount_point, CAST(NULL AS bigint) AS total_bytes, CAST(NULL AS bigint) AS available_bytes)
  - version: 2017
    parts:
      vlfs: CASE WHEN f.type = 1 THEN (SELECT COUNT(*) FROM sys.dm_db_log_info(DB_ID()) AS l WHERE l.file_id = f.file_id) END
  - parts:
      volume: sys.dm_os_volume_stats(DB_ID(), f.file_id)
