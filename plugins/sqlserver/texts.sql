SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
-- The text of a module that is being altered is locked, and is not worth a wait.
SET LOCK_TIMEOUT 1000;

DECLARE @list xml = CAST(@wanted AS xml);
DECLARE @handles TABLE (position int, sql_handle varbinary(64), plan_handle varbinary(64), start_offset int, end_offset int);

INSERT /* tidemark: handles */ INTO @handles (position, sql_handle, plan_handle, start_offset, end_offset)
SELECT w.n.value('@n', 'int'),
       CONVERT(varbinary(64), w.n.value('@t', 'varchar(130)'), 1), CONVERT(varbinary(64), w.n.value('@p', 'varchar(130)'), 1),
       w.n.value('@s', 'int'), w.n.value('@e', 'int')
FROM @list.nodes('/w') AS w (n);

-- Offsets count bytes, and an end of -1 is the batch's. A handle that is NULL or has left the cache gives NULL.
SELECT /* tidemark:texts */
       CAST(h.position AS int) AS position,
       CAST(SUBSTRING(t.text, h.start_offset / 2 + 1,
                      CASE WHEN h.end_offset > h.start_offset AND (h.end_offset - h.start_offset) / 2 < @most_characters
                           THEN (h.end_offset - h.start_offset) / 2 + 1 ELSE @most_characters END) AS nvarchar(max)) AS query_text,
       CAST(CASE WHEN DATALENGTH(p.query_plan) <= @most_plan_bytes THEN p.query_plan END AS nvarchar(max)) AS query_plan
FROM @handles AS h
OUTER APPLY sys.dm_exec_sql_text(h.sql_handle) AS t
OUTER APPLY sys.dm_exec_text_query_plan(h.plan_handle, h.start_offset, h.end_offset) AS p;
