-- The density vector holds no value from the table, as a histogram would.
DECLARE @table nvarchar(517) = QUOTENAME(@schema_name) + N'.' + QUOTENAME(@table_name);
DECLARE @vector TABLE (density float, average_length float, column_names nvarchar(4000));

INSERT INTO @vector (density, average_length, column_names)
EXEC sys.sp_executesql N'DBCC SHOW_STATISTICS (@table, @statistic) WITH NO_INFOMSGS, DENSITY_VECTOR;',
     N'@table nvarchar(517), @statistic sysname', @table, @statistic_name;

SELECT /* tidemark:column_stats_density */ v.density, v.average_length, v.column_names
FROM @vector AS v;
