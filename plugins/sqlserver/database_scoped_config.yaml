name: database_scoped_config
description: Each database's scoped settings, such as MAXDOP.
engine: sqlserver
kind: snapshot
interval: 24h
per_database: database_name
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: name, type: text, description: The setting.}
  - {name: value, type: text, description: Its value.}
  - {name: value_for_secondary, type: text, description: Its value on secondary replicas. NULL if they follow the primary.}
  - {name: is_value_default, type: bool, description: It has its default value. NULL before 2017.}
key: [name]
query: |
  SELECT /* tidemark:database_scoped_config */
         c.name, CAST(c.value AS nvarchar(4000)) AS value, CAST(c.value_for_secondary AS nvarchar(4000)) AS value_for_secondary,
         CAST({{is_value_default}} AS bit) AS is_value_default
  FROM sys.database_scoped_configurations AS c;
variants:
  - {version: 2017, parts: {is_value_default: c.is_value_default}}
