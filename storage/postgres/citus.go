package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// citus distributes by server_id, so that a server's rows, texts, rollups and checkpoints are on one node.
type citus struct{ plain }

func (citus) Arrange(ctx context.Context, s storage.Session, tables []*schemas.Declaration, _ []string) (before, after []string, err error) {
	names := append([]string{"checkpoints", storage.TextsTable, storage.RollupsTable}, tableNames(tables)...)
	done, err := texts(ctx, s, "SELECT relname::text FROM pg_class c JOIN pg_dist_partition ON logicalrelid = c.oid WHERE partmethod = 'h' AND "+ownClass(names))
	beside := "none"
	for _, name := range names {
		if !slices.Contains(done, name) {
			after = append(after, fmt.Sprintf("SELECT create_distributed_table(%s, 'server_id', colocate_with => '%s')", regclass(name), beside),
				fmt.Sprintf("SELECT truncate_local_data_after_distributing_table(%s)", regclass(name)))
		}
		beside = "checkpoints"
	}
	return nil, after, err
}

// settings lets statements over several shards run side by side. Citus would queue them, but Tidemark's locks keep them apart.
func (citus) settings() string { return "SET LOCAL citus.all_modifications_commutative = on; " }

func (citus) sizesSQL(tables []string) string {
	return fmt.Sprintf(`SELECT c.oid, %s, coalesce(shards.bytes, pg_total_relation_size(c.oid)) FROM pg_class c
		LEFT JOIN (SELECT logicalrelid AS oid, sum(size) AS bytes FROM citus_shard_sizes() JOIN pg_dist_shard ON shardid = shard_id GROUP BY 1) shards USING (oid)
		WHERE %s`, rowsSQL, ownClass(tables))
}

// snapshot holds commits back while each node takes its own: Citus has no snapshot that spans them.
func (citus) snapshot(ctx context.Context, b *backend, s *session) error {
	if err := s.do(ctx, "SET LOCAL citus.max_adaptive_executor_pool_size = 1"); err != nil { // each connection would have a snapshot of its own
		return err
	}
	return b.inSession(ctx, storage.Deadline, func(ctx context.Context, gate *session) error {
		if err := gate.do(ctx, "BEGIN; LOCK checkpoints IN SHARE MODE"); err != nil {
			return err
		}
		return s.do(ctx, "SELECT count(*) FROM checkpoints")
	})
}
