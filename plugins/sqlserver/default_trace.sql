SELECT /* tidemark:default_trace */ path, start_time
FROM sys.traces
WHERE is_default = 1 AND status = 1;
