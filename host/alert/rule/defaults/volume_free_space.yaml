name: volume_free_space
description: A volume that holds database files is nearly full.
collector: database_size_stats
unit: percent free
below: true
warning: 10
critical: 3
values: {warning_gb: 5, critical_gb: 2}
query: |
  WITH volumes AS (
      SELECT server_id, volume_mount_point, min(100.0 * volume_free_bytes / volume_total_bytes) AS percent_free, min(volume_free_bytes) / 1073741824.0 AS gb
      FROM latest
      WHERE volume_total_bytes > 0
      GROUP BY server_id, volume_mount_point
  )
  SELECT server_id, volume_mount_point AS subject, percent_free AS value, concat(CAST(gb AS decimal(18, 1)), ' GB are free.') AS detail,
         CASE WHEN gb <= critical_gb OR percent_free <= critical THEN 'critical' WHEN gb <= warning_gb THEN 'warning' END AS severity
  FROM volumes JOIN runs USING (server_id)
