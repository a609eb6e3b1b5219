-- The schema of pg_wait_sampling, if that is installed and loaded, and its period in milliseconds.
SELECT now(), pg_postmaster_start_time(),
       (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_wait_sampling'),
       (SELECT setting::float8 FROM pg_settings
        WHERE EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_wait_sampling') AND name = 'pg_wait_sampling.profile_period')
