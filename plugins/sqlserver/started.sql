SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

SELECT /* tidemark:started */ i.sqlserver_start_time AS start_time
FROM sys.dm_os_sys_info AS i;

