name: object_inventory
description: Each database's tables, views, routines, triggers, sequences and synonyms.
engine: sqlserver
kind: snapshot
interval: 24h
timeout: 2m
per_database: database_name
requires: {grants: [VIEW ANY DEFINITION]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: object_id, type: int64, description: "The object's id."}
  - {name: schema_name, type: text, description: Its schema.}
  - {name: object_name, type: text, description: Its name.}
  - {name: type_desc, type: text, description: "Its kind, such as USER_TABLE."}
  - {name: parent_name, type: text, description: The table or view of a trigger.}
  - {name: create_date, type: timestamp, description: "When it was created, by the server's wall clock."}
  - {name: modify_date, type: timestamp, description: "When it was last altered, by that clock."}
key: [object_id]
query: |
  -- Constraints are left to schema_objects.
  SELECT /* tidemark:object_inventory */
         o.object_id, s.name AS schema_name, o.name AS object_name, o.type_desc, p.name AS parent_name, o.create_date, o.modify_date
  FROM sys.objects AS o
  JOIN sys.schemas AS s ON s.schema_id = o.schema_id
  LEFT JOIN sys.objects AS p ON p.object_id = o.parent_object_id
  WHERE o.is_ms_shipped = 0 AND o.type NOT IN ('C', 'D', 'F', 'PK', 'UQ', 'EC');
