-- The schema of pg_wait_sampling and its period in milliseconds, if it is installed, loaded and open to the login.
SELECT now(), pg_postmaster_start_time(), extnamespace::regnamespace::text,
       CASE WHEN has_schema_privilege(extnamespace, 'USAGE')
            THEN (SELECT setting::float8 FROM pg_settings WHERE name = 'pg_wait_sampling.profile_period') END
FROM (SELECT) AS server
LEFT JOIN pg_extension ON extname = 'pg_wait_sampling'
