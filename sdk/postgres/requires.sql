-- What a collector's requirements are judged by. $1 is its extension, $2 a setting that exists once that
-- is preloaded, and the rest name its grants. The last column is the number of the first missing grant.
SELECT pg_catalog.current_setting('server_version_num'),
       pg_catalog.pg_is_in_recovery(),
       pg_catalog.quote_ident(current_user),
       pg_catalog.quote_ident(pg_catalog.current_database()),
       extversion,
       extnamespace::regnamespace,
       pg_catalog.has_schema_privilege(extnamespace, 'USAGE'),
       $2::text = '' OR pg_catalog.current_setting($2, true) IS NOT NULL,
       {{platform}},
       CASE {{grants}} END
FROM (SELECT) AS server
LEFT JOIN pg_catalog.pg_extension ON extname = $1::name
