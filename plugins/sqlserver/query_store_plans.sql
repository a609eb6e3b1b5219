SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

DECLARE @list xml = CAST(@wanted AS xml);

-- The loop join looks each plan up by its id. Any other would decompress them all.
SELECT /* tidemark:query_store_plans */
       p.plan_id, CAST(CASE WHEN DATALENGTH(p.query_plan) <= @most_plan_bytes THEN p.query_plan END AS nvarchar(max)) AS query_plan
FROM (SELECT w.n.value('@n', 'bigint') AS plan_id FROM @list.nodes('/w') AS w (n)) AS i
INNER LOOP JOIN sys.query_store_plan AS p ON p.plan_id = i.plan_id;
