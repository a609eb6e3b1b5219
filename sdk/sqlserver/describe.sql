SELECT /* tidemark:describe */ name, error_number, error_message
FROM sys.dm_exec_describe_first_result_set(@query, NULLIF(@parameters, N''), 0)
ORDER BY column_ordinal;
