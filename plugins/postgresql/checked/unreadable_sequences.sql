SELECT count(*), count(*) FILTER (WHERE NOT has_sequence_privilege(s.seqrelid, 'SELECT, USAGE')),
       quote_ident(current_user), to_regrole('pg_read_all_data') IS NOT NULL
FROM pg_sequence AS s
JOIN pg_class AS c ON c.oid = s.seqrelid
WHERE c.relpersistence <> 't'
