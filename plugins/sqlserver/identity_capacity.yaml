name: identity_capacity
description: How much of its range each identity column has used.
engine: sqlserver
kind: snapshot
interval: 6h
timeout: 2m
retention: 90d
per_database: database_name
requires: {grants: [VIEW ANY DEFINITION]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: object_id, type: int64, description: "The table's id."}
  - {name: schema_name, type: text, description: Its schema.}
  - {name: table_name, type: text, description: The table.}
  - {name: column_name, type: text, description: The column.}
  - {name: type_name, type: text, description: Its type.}
  - {name: seed_value, type: "decimal(38,0)", description: Its first value.}
  - {name: increment_value, type: "decimal(38,0)", description: "Its step, which can be negative."}
  - {name: last_value, type: "decimal(38,0)", description: The last value that it gave. NULL if it has given none.}
  - {name: limit_value, type: "decimal(38,0)", description: The last that its type can hold in the direction of its step.}
  - {name: percent_used, type: float64, unit: percent, description: "How far it has come to its limit, from zero, or from a seed on the other side of zero."}
key: [object_id]
query: |
  SELECT /* tidemark:identity_capacity */
         c.object_id, s.name AS schema_name, t.name AS table_name, c.name AS column_name, TYPE_NAME(c.system_type_id) AS type_name,
         CAST(c.seed_value AS decimal(38,0)) AS seed_value, CAST(c.increment_value AS decimal(38,0)) AS increment_value,
         CAST(c.last_value AS decimal(38,0)) AS last_value, CAST(l.limit_value AS decimal(38,0)) AS limit_value,
         -- In float, since the span of a decimal(38,0) does not fit in one.
         CAST(100 * (COALESCE(CAST(c.last_value AS float), o.origin) - o.origin) / NULLIF(CAST(l.limit_value AS float) - o.origin, 0) AS float) AS percent_used
  FROM sys.identity_columns AS c
  JOIN sys.tables AS t ON t.object_id = c.object_id
  JOIN sys.schemas AS s ON s.schema_id = t.schema_id
  CROSS APPLY (SELECT SIGN(CAST(c.increment_value AS float)) AS direction, CAST(c.seed_value AS float) AS seed) AS v
  CROSS APPLY (SELECT CAST(CASE WHEN v.direction > 0 THEN
                                     CASE c.system_type_id WHEN 48 THEN '255' WHEN 52 THEN '32767' WHEN 56 THEN '2147483647'
                                          WHEN 127 THEN '9223372036854775807' ELSE REPLICATE('9', c.precision) END
                                ELSE CASE c.system_type_id WHEN 48 THEN '0' WHEN 52 THEN '-32768' WHEN 56 THEN '-2147483648'
                                          WHEN 127 THEN '-9223372036854775808' ELSE '-' + REPLICATE('9', c.precision) END
                           END AS decimal(38,0)) AS limit_value) AS l
  CROSS APPLY (SELECT CASE WHEN v.seed * v.direction < 0 THEN v.seed ELSE 0 END AS origin) AS o
  WHERE t.is_ms_shipped = 0;
