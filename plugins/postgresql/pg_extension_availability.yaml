name: pg_extension_availability
description: The extensions installed in each database, and whether those that Tidemark can use are at hand.
engine: postgresql
kind: snapshot
interval: 1d
retention: 365d
per_database: database_name
requires: {grants: [pg_monitor]}
columns:
  - {name: database_name,     type: text, description: The database.}
  - {name: extension_name,    type: text, description: The extension.}
  - {name: installed_version, type: text, description: The version in this database. NULL if it is not installed.}
  - {name: default_version,   type: text, description: The version that CREATE or ALTER EXTENSION would give. NULL if the server lacks its files.}
  - {name: outdated,          type: bool, description: "Whether the two differ, as after an upgrade of the server."}
  - {name: preloaded,         type: bool, description: Whether shared_preload_libraries names it.}
key: [database_name, extension_name]
query: |
  SELECT name AS extension_name, e.extversion AS installed_version, a.default_version, e.extversion <> a.default_version AS outdated,
         name = ANY (regexp_split_to_array(current_setting('shared_preload_libraries'), '[\s,"/]+')) AS preloaded
  FROM (
      SELECT extname::text FROM pg_extension
      UNION
      SELECT unnest(ARRAY['pg_stat_statements', 'pg_buffercache', 'pg_stat_kcache', 'pg_qualstats', 'pg_wait_sampling'])
  ) AS wanted (name)
  LEFT JOIN pg_extension AS e ON e.extname = name
  LEFT JOIN pg_available_extensions AS a USING (name)
