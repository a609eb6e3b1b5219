SELECT /* tidemark:blocked_process_threshold */ CAST(c.value_in_use AS int) AS seconds
FROM sys.configurations AS c
WHERE c.name = N'blocked process threshold (s)';
