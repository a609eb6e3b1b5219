       CASE WHEN pg_catalog.to_regproc('pg_catalog.aurora_version') IS NOT NULL THEN 'aurora'
            WHEN pg_catalog.to_regrole('rds_superuser') IS NOT NULL THEN 'rds'
            ELSE '' END
