name: pg_archiver_stats
description: WAL archiving, its backlog, and the size of the WAL directory. A row is stored when any of them changes.
engine: postgresql
kind: counters
interval: 1m
epoch: stats_reset
requires: {grants: [pg_monitor], not_on: [aurora]}
columns:
  - {name: archive_mode,        type: text, description: "off, on or always."}
  - {name: archived_count,      type: int64, counter: true, unit: files, description: WAL files archived.}
  - {name: failed_count,        type: int64, counter: true, unit: attempts, description: Attempts that failed.}
  - {name: is_failing,          type: bool, description: "Archiving is on, and its last failure is newer than its last success."}
  - {name: last_archived_wal,   type: text, description: The last file archived.}
  - {name: last_archived_time,  type: timestamptz, description: When that was.}
  - {name: last_failed_wal,     type: text, description: The file of the last failure.}
  - {name: last_failed_time,    type: timestamptz, description: When that was.}
  - {name: ready_files,         type: int64, unit: files, description: Files that wait to be archived.}
  - {name: oldest_ready_time,   type: timestamptz, description: Since when the oldest has waited.}
  - {name: wal_files,           type: int64, unit: files, description: Files in the WAL directory.}
  - {name: wal_directory_bytes, type: int64, unit: bytes, description: Their size.}
  - {name: stats_reset,         type: timestamptz, description: When the counters were last reset.}
key: [stats_reset]
query: |
  SELECT current_setting('archive_mode') AS archive_mode, archived_count, failed_count,
         current_setting('archive_mode') <> 'off' AND coalesce(last_failed_time > coalesce(last_archived_time, '-infinity'), false) AS is_failing,
         last_archived_wal, last_archived_time, last_failed_wal, last_failed_time,
         ready_files, oldest_ready_time, wal_files, wal_directory_bytes, stats_reset
  FROM pg_stat_archiver,
       (SELECT count(*) AS ready_files, min(modification) AS oldest_ready_time FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready') AS backlog,
       (SELECT count(*) AS wal_files, sum(size)::int8 AS wal_directory_bytes FROM pg_ls_waldir()) AS directory
