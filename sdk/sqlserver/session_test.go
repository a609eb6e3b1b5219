package sqlserver_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/sqlserver"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// queryOnce sends one query, as Go code does, to a server that answers with answer.
func queryOnce(t *testing.T, answer tdstest.Handler, read func(*sqlserver.Rows) error) (err error) {
	server := &sdk.Server{URL: serve(t, answer).URL()}
	if server.Source, err = sqlserver.Engine.Open(t.Context(), server); err != nil {
		t.Fatal(err)
	}
	defer server.Source.(io.Closer).Close()
	return sqlserver.Inspect(t.Context(), &sdk.Probe{Server: server}, "", func(s *sqlserver.Session) error {
		return s.Query(t.Context(), "SELECT id FROM t", read)
	})
}

func TestAnErrorAfterTheResultsThatWereReadFailsTheQuery(t *testing.T) {
	err := queryOnce(t, func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
		_ = oneID(ctx, request, response)
		return &tdstest.Error{Number: 229, Message: "Denied."}
	}, func(*sqlserver.Rows) error { return nil })
	wantError(t, err, schemas.Permission, "Denied")
}

func TestAReaderThatGivesUpCancelsTheQuery(t *testing.T) {
	ended, enough := make(chan error, 1), errors.New("enough")
	err := queryOnce(t, func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
		_ = oneID(ctx, request, response)
		response.Flush()
		<-ctx.Done()
		ended <- context.Cause(ctx)
		return nil
	}, func(rows *sqlserver.Rows) error {
		return sqlserver.Each(rows, func(struct{ ID int64 }) error { return enough })
	})
	if cause := <-ended; !errors.Is(err, enough) || !errors.Is(cause, tdstest.ErrCancelled) {
		t.Errorf("the query ended with %v, and the server saw %v", err, cause)
	}
}

func TestEachRefusesAColumnWithoutAField(t *testing.T) {
	wantError(t, queryOnce(t, oneID, func(rows *sqlserver.Rows) error {
		_, err := sqlserver.One[struct{ Name string }](rows)
		return err
	}), schemas.Internal, `no field for the result's column "id"`)
}
