package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/postgres"
	"github.com/tidemark/tidemark/storage/storetest"
)

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		db := pgtest.NewStore(t)
		// Neither may change what is stored, or how it reads.
		db.Exec(fmt.Sprintf("ALTER DATABASE %s SET timezone = 'Asia/Kathmandu'", db.Name))
		db.Exec(fmt.Sprintf("ALTER DATABASE %s SET default_transaction_isolation = 'serializable'", db.Name))
		return storetest.Database{
			Open: func() (storage.Store, error) { return postgres.Open(t.Context(), db.URL, "") },
			Exec: func(sql string) { db.Exec(sql) },
			Fingerprint: func() string {
				return strings.Join(db.Rows("SELECT schema_to_xml_and_xmlschema('public', true, false, '')"), "")
			},
		}
	})
}

func prepared(t *testing.T, db *pgtest.Database, collectors ...*schemas.Declaration) (storage.Store, error) {
	t.Helper()
	store, err := postgres.Open(t.Context(), db.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store, store.Prepare(t.Context(), collectors, []string{"a"})
}

func TestTableNamedAfterTheCatalogIsRefused(t *testing.T) {
	_, err := prepared(t, pgtest.New(t), &schemas.Declaration{Name: "pg_locks", Kind: schemas.Snapshot, Columns: []schemas.Column{{Name: "n", Type: schemas.Int64}}})
	if err == nil || !strings.Contains(err.Error(), "system table") {
		t.Fatal(err)
	}
}

func TestBlockedStatementIsCancelledOnTheServer(t *testing.T) {
	db := pgtest.New(t)
	store, err := prepared(t, db)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Connect().Exec(t.Context(), "BEGIN; LOCK checkpoints"); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := store.Checkpoints(ctx, 1, "t"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	for start := time.Now(); len(db.Rows("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")) > 0; {
		if time.Since(start) > 30*time.Second {
			t.Fatal("the statement still waits on the server")
		}
	}
}

func TestWrongPasswordIsNamedAndNotShown(t *testing.T) {
	db := pgtest.New(t)
	_, err := postgres.Open(t.Context(), db.URLFor("nobody:s3cret-word"), "")
	if err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "s3cret") {
		t.Fatal(err)
	}
}
