-- pg_stats leaves out, with no error, a table that the login may not read or that has row security.
SELECT count(*), count(*) FILTER (WHERE NOT has_any_column_privilege(c.oid, 'SELECT') OR c.relrowsecurity AND row_security_active(c.oid)),
       quote_ident(current_user), to_regrole('pg_read_all_data') IS NOT NULL
FROM pg_class AS c
WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't' AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
