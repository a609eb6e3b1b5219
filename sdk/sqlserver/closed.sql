SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

SELECT /* tidemark:closed */ state_desc, user_access_desc
FROM sys.databases
WHERE name = @name;
