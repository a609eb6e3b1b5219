-- The object is one that sessions are fighting over, so this must not join the queue for it.
SET LOCK_TIMEOUT 100;
SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

-- For a database that is gone, the statement runs here and finds nothing.
DECLARE @database_name sysname = DB_NAME(COALESCE(@database_id, DB_ID()));
DECLARE @in_database nvarchar(300) = QUOTENAME(COALESCE(@database_name, DB_NAME())) + N'.sys.sp_executesql';
EXEC @in_database N'
    SELECT /* tidemark:xevent_object */ @database_name AS database_name, s.name AS schema_name, o.name AS object_name
    FROM sys.objects AS o
    JOIN sys.schemas AS s ON s.schema_id = o.schema_id
    WHERE @database_name IS NOT NULL
      AND o.object_id = COALESCE(NULLIF(@object_id, 0), (SELECT MIN(p.object_id) FROM sys.partitions AS p WHERE p.hobt_id = @hobt_id));',
    N'@database_name sysname, @object_id bigint, @hobt_id bigint', @database_name, @object_id, @hobt_id;
