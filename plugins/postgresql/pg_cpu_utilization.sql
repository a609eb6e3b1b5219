-- The head of the server's /proc/stat, or NULL where it has none.
SELECT now(), pg_postmaster_start_time(), pg_read_file('/proc/stat', 0::int8, 512::int8, true)
