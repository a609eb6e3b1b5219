-- The texts of the statements whose ids are in $1.
SELECT userid::int8, dbid::int8, queryid, left(query, 65536)
FROM {{schema}}.pg_stat_statements(true)
WHERE queryid IN (SELECT unnest($1::int8[])) AND query IS NOT NULL
