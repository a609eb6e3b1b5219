SELECT /* tidemark:xevent_page */ p.object_id
FROM sys.dm_db_page_info(COALESCE(@database_id, DB_ID()), @file_id, @page_id, N'LIMITED') AS p;
