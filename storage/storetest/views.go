package storetest

import (
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

func viewsFollowTheirTables(f *fixture) {
	const columns = "id int64, at timestamptz, price "
	prepare := func(price string, views ...storage.View) {
		d := f.declare(columns+price, eventsByID).Declaration
		f.check(f.store.Prepare(f.Context(), []*schemas.Declaration{d}, []string{"a"}, views...))
	}
	total := storage.View{Name: "total", Reads: []string{"t"}, SQL: "SELECT sum(price) AS n FROM t"}
	doubled := storage.View{Name: "doubled", Reads: []string{"total"}, SQL: "SELECT CAST(2 * n AS bigint) AS n FROM total"}
	prepare("int64", total, doubled, storage.View{Name: "other", Reads: []string{"absent"}, SQL: "SELECT * FROM absent"})
	f.behindItsBack("INSERT INTO t (server_id, collection_time, id, price) VALUES (1, now(), 1, 5)")
	f.expect("SELECT n FROM doubled", "10")
	f.expect("SELECT name FROM tidemark_views ORDER BY ordinal", "total", "doubled")

	prepare("decimal(30,2)") // PostgreSQL refuses that under a view
	f.expect("SELECT n FROM doubled", "10")
	total.SQL = "SELECT count(*) AS n FROM t"
	prepare("decimal(30,2)", total)
	f.expect("SELECT n FROM doubled", "2")
}
