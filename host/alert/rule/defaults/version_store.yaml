name: version_store
description: A database's persistent version store takes much of its data files.
collector: pvs_stats
unit: percent
warning: 40
values: {least_gb: 1}
query: |
  SELECT server_id, database_name AS subject, 100.0 * persistent_version_store_size_kb / nullif(data_size_kb, 0) AS value,
         concat('It holds ', CAST(persistent_version_store_size_kb / 1048576.0 AS decimal(18, 1)), ' GB.') AS detail
  FROM latest JOIN runs USING (server_id)
  WHERE persistent_version_store_size_kb >= least_gb * 1048576
