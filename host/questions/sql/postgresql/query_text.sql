-- The whole text of the statement with this id.
-- reads: pg_statement_stats, tidemark_texts
SELECT body AS query_text FROM tidemark_texts
WHERE server_id = @server AND table_name = 'pg_statement_stats' AND column_name = 'query_text' AND hash = @id
