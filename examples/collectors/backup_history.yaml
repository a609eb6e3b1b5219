# Events on SQL Server, with a numeric twin. msdb keeps local times only,
# so the rising id carries the stream through the repeated autumn hour.
name: backup_history
description: Each finished backup, with its size. msdb forgets them when its history is cleaned up.
engine: sqlserver
kind: events
interval: 15m
columns:
  - {name: backup_set_id,    type: int64}
  - {name: database_name,    type: text}
  - {name: backup_type,      type: text}
  - {name: is_copy_only,     type: bool}
  - {name: started_at,       type: timestamp}
  - {name: finished_at,      type: timestamp}
  - {name: size_bytes,       type: "decimal(20,0)"}
  - {name: compressed_bytes, type: "decimal(20,0)"}
key: [backup_set_id]
watermark:
  column: finished_at
  numeric_twin: backup_set_id
  cacheable: true
  first_run: 30d
query: |
  SELECT b.backup_set_id, b.database_name,
         CASE b.type WHEN 'D' THEN 'full' WHEN 'I' THEN 'differential' WHEN 'L' THEN 'log' ELSE 'file or partial' END AS backup_type,
         b.is_copy_only, b.backup_start_date AS started_at, b.backup_finish_date AS finished_at,
         b.backup_size AS size_bytes, b.compressed_backup_size AS compressed_bytes
  FROM msdb.dbo.backupset AS b
  WHERE b.backup_finish_date >= @since OR b.backup_set_id >= @since_id
