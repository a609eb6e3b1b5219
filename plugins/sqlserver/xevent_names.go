package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xevent"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed xevent_object.sql
	xeventObjectSQL string
	//go:embed xevent_page.sql
	xeventPageSQL string
)

// Past these limits a run stores its rows without the names that it would have to look up.
const (
	maxLookUps   = 200
	maxHeldBytes = 16 << 20
)

// namer turns the ids in events into names. A connection can ask for none while it is reading
// events, so a row that needs one is held until the end.
type namer struct {
	server
	names     map[xevent.Place]string
	held      []func() error
	heldBytes int
}

func newNamer(s server) *namer { return &namer{server: s, names: map[xevent.Place]string{}} }

func namerStatements(d mssql.Detail) []sdk.Statement {
	all := []sdk.Statement{mssql.Statement("xevent_object", xeventObjectSQL)}
	if d.AtLeast(mssql.SQL2019) {
		all = append(all, mssql.Statement("xevent_page", xeventPageSQL))
	}
	return all
}

// once calls send when the places' names are known.
func (n *namer) once(places []xevent.Place, size int, send func() error) error {
	needsName := false
	for _, place := range places {
		if _, asked := n.names[place]; asked || place != (xevent.Place{}) && len(n.names) < maxLookUps {
			n.names[place], needsName = "", true
		}
	}
	if !needsName || n.heldBytes+size > maxHeldBytes {
		return send()
	}
	n.held, n.heldBytes = append(n.held, send), n.heldBytes+size
	return nil
}

// finish looks up the names and sends the held rows. A name that the server will not give costs no row.
func (n *namer) finish(ctx context.Context, run *sdk.Run) error {
	var refusal error
	began := time.Now()
	for place := range n.names {
		if time.Since(began) > cmp.Or(run.Timeout, schemas.DefaultTimeout)/4 { // the host hears nothing meanwhile
			break
		}
		name, err := n.lookUp(ctx, place)
		if n.names[place] = name; mssql.ErrorNumber(err) != 0 {
			refusal = err
		} else if err != nil {
			return err
		}
	}
	if refusal != nil {
		run.Warnf("an object is stored without its name: %v", refusal)
	}
	for _, send := range n.held {
		if err := send(); err != nil {
			return err
		}
	}
	return nil
}

func (n *namer) lookUp(ctx context.Context, place xevent.Place) (name string, err error) {
	// Azure SQL Database numbers a database differently in its events and its views, and means the current one.
	const tempdb = 2
	if isAzureSQL(n.is) && place.DatabaseID == tempdb {
		return "", nil
	}
	database := sql.Named("database_id", sql.NullInt64{Int64: place.DatabaseID, Valid: !isAzureSQL(n.is)})
	if place.PageID != 0 && n.is.AtLeast(mssql.SQL2019) {
		err = n.Query(ctx, xeventPageSQL, func(rows *mssql.Rows) error {
			page, err := mssql.One[struct{ ObjectID int64 }](rows)
			place.ObjectID = page.ObjectID
			return err
		}, database, sql.Named("file_id", place.FileID), sql.Named("page_id", place.PageID))
	}
	if err != nil || place.ObjectID == 0 && place.HobtID == 0 {
		return "", err
	}
	err = n.Query(ctx, xeventObjectSQL, func(rows *mssql.Rows) error {
		return mssql.Each(rows, func(o struct{ DatabaseName, SchemaName, ObjectName string }) error {
			name = o.DatabaseName + "." + o.SchemaName + "." + o.ObjectName
			return nil
		})
	}, database, sql.Named("object_id", place.ObjectID), sql.Named("hobt_id", place.HobtID))
	return name, err
}

// named spells out a call that a process gives by id.
func (n *namer) named(p xevent.Process) xevent.Process {
	if name := n.names[p.Called]; name != "" {
		if p.Text = "EXEC " + name; p.Procedure == "" {
			p.Procedure = name
		}
	}
	return p
}
