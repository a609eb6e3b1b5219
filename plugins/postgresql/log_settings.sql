SELECT current_setting('log_directory'), current_setting('log_filename'), current_setting('log_destination'),
       current_setting('log_line_prefix'), current_setting('lc_messages'),
       current_setting('log_error_verbosity') = 'terse',
       current_setting('log_min_messages') IN ('log', 'fatal', 'panic'),
       current_setting('shared_preload_libraries') || current_setting('session_preload_libraries') LIKE '%auto_explain%'
           OR EXISTS (SELECT FROM pg_db_role_setting WHERE setconfig::text LIKE '%auto_explain%'),
       clock_timestamp(),
       -- For this transaction only, so that the server can say what its stamps mean.
       set_config('timezone', current_setting('log_timezone'), true)
