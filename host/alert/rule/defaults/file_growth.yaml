name: file_growth
description: A database file is growing fast, or takes most of its volume.
collector: database_size_stats
enabled: false
unit: MB an hour
warning: 10240
window: 90m # the last hour's sample, and the one before it
values: {volume_percent: 60}
query: |
  WITH earliest AS (
      SELECT DISTINCT ON (server_id, database_name, file_id) server_id, database_name, file_id, size_bytes AS size_before, collection_time AS measured
      FROM recent
      ORDER BY server_id, database_name, file_id, collection_time
  ), files AS (
      SELECT server_id, concat(database_name, '.', file_name) AS subject, 100.0 * size_bytes / nullif(volume_total_bytes, 0) AS share,
             (size_bytes - size_before) / 1048576.0 / greatest(1, extract(epoch FROM collection_time - measured) / 3600) AS growth
      FROM latest JOIN earliest USING (server_id, database_name, file_id)
  )
  SELECT server_id, subject, growth AS value, 'It takes ' || CAST(share AS bigint) || '% of its volume.' AS detail,
         CASE WHEN growth >= critical THEN 'critical' ELSE 'warning' END AS severity
  FROM files JOIN runs USING (server_id)
  WHERE growth >= least(warning, critical) OR share >= volume_percent
