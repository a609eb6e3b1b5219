SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

SELECT /* tidemark:probe */
       CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) AS version,
       CAST(SERVERPROPERTY('Edition') AS nvarchar(128)) AS edition,
       CAST(SERVERPROPERTY('EngineEdition') AS int) AS engine_edition,
       CAST(CASE WHEN @@VERSION LIKE N'% on Linux%' THEN 1 ELSE 0 END AS bit) AS linux,
       CAST(CASE WHEN DB_ID(N'rdsadmin') IS NULL THEN 0 ELSE 1 END AS bit) AS rds,
       SUSER_SNAME() AS login;

-- Databases that the login cannot enter are listed too, so that their runs say so.
SELECT /* tidemark:databases */ name, CAST(CASE WHEN state = 0 AND user_access = 0 THEN 0 ELSE 1 END AS bit) AS closed
FROM sys.databases
WHERE source_database_id IS NULL
  AND name NOT IN (N'master', N'model', N'msdb', N'tempdb', N'rdsadmin')
ORDER BY name;
