SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- One row for each column of a table, an index or a foreign key, and for each check and view's text.
-- The catalog's columns differ in collation, so each branch names one.
WITH parts AS (
    SELECT c.object_id, 1 AS part, c.column_id AS part_order, c.name COLLATE DATABASE_DEFAULT AS part_name,
           CONCAT(N' AS ' + cc.definition COLLATE DATABASE_DEFAULT,
                  CASE WHEN c.is_identity = 1 THEN N' IDENTITY' END,
                  CASE WHEN c.is_nullable = 1 THEN N' NULL' ELSE N' NOT NULL' END,
                  N' DEFAULT ' + dc.definition COLLATE DATABASE_DEFAULT) AS detail,
           0 AS item_order, t.name COLLATE DATABASE_DEFAULT AS item,
           CAST(c.max_length AS int) AS max_length, CAST(c.precision AS int) AS digits, CAST(c.scale AS int) AS scale
    FROM sys.columns AS c
    LEFT JOIN sys.types AS t ON t.user_type_id = c.user_type_id
    LEFT JOIN sys.computed_columns AS cc ON cc.object_id = c.object_id AND cc.column_id = c.column_id
    LEFT JOIN sys.default_constraints AS dc ON dc.object_id = c.default_object_id
    UNION ALL
    SELECT i.object_id, 2, 0, i.name COLLATE DATABASE_DEFAULT,
           CONCAT(CASE WHEN i.is_primary_key = 1 THEN N'PRIMARY KEY ' WHEN i.is_unique = 1 THEN N'UNIQUE ' END,
                  i.type_desc COLLATE DATABASE_DEFAULT, N' WHERE ' + i.filter_definition COLLATE DATABASE_DEFAULT),
           CASE WHEN ic.key_ordinal > 0 THEN ic.key_ordinal ELSE 1000 + ic.column_id END,
           CONCAT(CASE WHEN ic.is_included_column = 1 THEN N'INCLUDE ' END, QUOTENAME(c.name) COLLATE DATABASE_DEFAULT,
                  CASE WHEN ic.is_descending_key = 1 THEN N' DESC' END),
           0, 0, 0
    FROM sys.indexes AS i
    JOIN sys.index_columns AS ic ON ic.object_id = i.object_id AND ic.index_id = i.index_id
    JOIN sys.columns AS c ON c.object_id = ic.object_id AND c.column_id = ic.column_id
    WHERE i.index_id > 0 AND i.is_hypothetical = 0
    UNION ALL
    SELECT k.parent_object_id, 3, 0, k.name COLLATE DATABASE_DEFAULT,
           CONCAT(N'REFERENCES ', QUOTENAME(rs.name) COLLATE DATABASE_DEFAULT, N'.', QUOTENAME(ro.name) COLLATE DATABASE_DEFAULT,
                  N' ON DELETE ', k.delete_referential_action_desc COLLATE DATABASE_DEFAULT,
                  N' ON UPDATE ', k.update_referential_action_desc COLLATE DATABASE_DEFAULT),
           kc.constraint_column_id,
           CONCAT(QUOTENAME(c.name) COLLATE DATABASE_DEFAULT, N' = ', QUOTENAME(rc.name) COLLATE DATABASE_DEFAULT),
           0, 0, 0
    FROM sys.foreign_keys AS k
    JOIN sys.foreign_key_columns AS kc ON kc.constraint_object_id = k.object_id
    JOIN sys.columns AS c ON c.object_id = kc.parent_object_id AND c.column_id = kc.parent_column_id
    JOIN sys.columns AS rc ON rc.object_id = kc.referenced_object_id AND rc.column_id = kc.referenced_column_id
    JOIN sys.objects AS ro ON ro.object_id = k.referenced_object_id
    JOIN sys.schemas AS rs ON rs.schema_id = ro.schema_id
    UNION ALL
    SELECT k.parent_object_id, 4, 0, k.name COLLATE DATABASE_DEFAULT, k.definition COLLATE DATABASE_DEFAULT, 0, NULL, 0, 0, 0
    FROM sys.check_constraints AS k
    UNION ALL
    SELECT m.object_id, 5, 0, NULL, m.definition COLLATE DATABASE_DEFAULT, 0, NULL, 0, 0, 0
    FROM sys.sql_modules AS m
)
SELECT /* tidemark:schema_objects */
       o.object_id, s.name AS schema_name, o.name AS object_name, o.type_desc, o.create_date, o.modify_date,
       p.part, p.part_name, p.detail, p.item, p.max_length, p.digits, p.scale
FROM sys.objects AS o
JOIN sys.schemas AS s ON s.schema_id = o.schema_id
JOIN parts AS p ON p.object_id = o.object_id
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0
ORDER BY o.object_id, p.part, p.part_order, p.part_name, p.item_order;
