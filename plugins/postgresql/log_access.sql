SELECT current_setting('logging_collector')::bool,
       pg_has_role('pg_monitor', 'USAGE'),
       has_function_privilege('pg_read_binary_file(text, bigint, bigint, boolean)', 'EXECUTE'),
       quote_ident(current_user)
