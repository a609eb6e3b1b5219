SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

SELECT /* tidemark:query_store_options */ actual_state, readonly_reason
FROM sys.database_query_store_options;
