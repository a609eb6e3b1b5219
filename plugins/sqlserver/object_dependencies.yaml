name: object_dependencies
description: What each view, routine, trigger and synonym refers to by name. Its grant is given in each database, to a user there.
engine: sqlserver
kind: snapshot
interval: 24h
timeout: 2m
retention: 3d
per_database: database_name
requires: {grants: [VIEW ANY DEFINITION], optional_grants: [SELECT ON sys.sql_expression_dependencies]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: referencing_id, type: int64, description: The id of the object that refers.}
  - {name: referencing_schema_name, type: text, description: Its schema.}
  - {name: referencing_name, type: text, description: Its name.}
  - {name: referencing_type_desc, type: text, description: "Its kind, such as VIEW or SYNONYM."}
  - {name: referenced_server_name, type: text, description: "The linked server, if the reference names one."}
  - {name: referenced_database_name, type: text, description: "The database, if it names one."}
  - {name: referenced_schema_name, type: text, description: "The schema, if it names one."}
  - {name: referenced_entity_name, type: text, description: The name that is referred to.}
  - {name: referenced_id, type: int64, description: "Its id. NULL if it is in another database, does not exist or depends on the caller."}
query: |
  -- A schema-bound object has a row for each column that it uses, which UNION makes one.
  SELECT /* tidemark:object_dependencies */
         r.referencing_id, s.name AS referencing_schema_name, o.name AS referencing_name, o.type_desc AS referencing_type_desc,
         r.referenced_server_name, r.referenced_database_name, r.referenced_schema_name, r.referenced_entity_name, r.referenced_id
  FROM (SELECT d.referencing_id, d.referenced_server_name COLLATE DATABASE_DEFAULT AS referenced_server_name,
               d.referenced_database_name COLLATE DATABASE_DEFAULT AS referenced_database_name,
               d.referenced_schema_name COLLATE DATABASE_DEFAULT AS referenced_schema_name,
               d.referenced_entity_name COLLATE DATABASE_DEFAULT AS referenced_entity_name, d.referenced_id
        FROM sys.sql_expression_dependencies AS d
        WHERE d.referencing_class = 1
        UNION
        SELECT y.object_id, PARSENAME(y.base_object_name, 4), PARSENAME(y.base_object_name, 3),
               PARSENAME(y.base_object_name, 2), PARSENAME(y.base_object_name, 1),
               CASE WHEN PARSENAME(y.base_object_name, 3) IS NULL AND PARSENAME(y.base_object_name, 4) IS NULL THEN OBJECT_ID(y.base_object_name) END
        FROM sys.synonyms AS y) AS r
  JOIN sys.objects AS o ON o.object_id = r.referencing_id
  JOIN sys.schemas AS s ON s.schema_id = o.schema_id
  WHERE o.is_ms_shipped = 0;
