-- Asked first, so that a login without these rights leaves no error in the server's log.
SELECT pg_has_role('pg_read_server_files', 'USAGE')
   AND has_function_privilege('pg_read_file(text, int8, int8, bool)', 'EXECUTE')
