SELECT current_setting('track_functions') <> 'none' OR EXISTS (SELECT FROM pg_db_role_setting WHERE setconfig::text LIKE '%track_functions%')
