-- Bytes, since one that is not valid in the server's encoding would fail a read of text.
-- The file's head is read last: if it is still the same, the part is of the same file.
SELECT pg_read_binary_file($1, $2, $3, true), pg_read_binary_file($1, 0, $4, true)
