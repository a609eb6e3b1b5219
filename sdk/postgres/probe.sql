SELECT current_setting('server_version'),
       current_setting('server_version_num')::int,
       pg_is_in_recovery(),
       pg_has_role('pg_read_all_stats', 'USAGE'),
       current_user::text,
       now(),
       localtimestamp,
       ARRAY(SELECT datname::text
             FROM pg_database
             WHERE datallowconn AND NOT datistemplate AND datconnlimit <> -2
               AND datname NOT IN ('rdsadmin', 'azure_maintenance', 'azure_sys', 'cloudsqladmin')
             ORDER BY 1),
       ARRAY(SELECT datname::text FROM pg_database WHERE NOT has_database_privilege(oid, 'CONNECT'))
