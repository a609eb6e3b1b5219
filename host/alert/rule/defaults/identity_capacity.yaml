name: identity_capacity
description: An identity column is running out of values.
collector: identity_capacity
enabled: false
unit: percent
warning: 70
critical: 90
query: |
  SELECT server_id, concat_ws('.', database_name, schema_name, table_name, column_name) AS subject, percent_used AS value
  FROM latest JOIN runs USING (server_id)
  WHERE percent_used >= least(warning, critical)
