package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

// cancelGrace is how long a server has to confirm a cancel before its connection is cut.
const cancelGrace = time.Second

// connection is a login whose sockets can be cut at any moment. The driver's own Close is never
// called: it hands its buffer to other connections while a reader may still be writing to it.
type connection struct {
	conn   *mssql.Conn
	dialer net.Dialer
	alive  context.Context
	hangUp context.CancelFunc
}

// DialContext makes the driver's sockets.
func (c *connection) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := c.dialer.DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(c.alive, func() { _ = socket.Close() })
	}
	return socket, err
}

// connect logs in to a database, or to the URL's own for "".
func connect(ctx context.Context, config *config, database string, patience time.Duration) (*connection, error) {
	database = cmp.Or(database, config.Database)
	connector, err := config.connector(database)
	if err != nil {
		return nil, config.loginError(err, database)
	}
	c := &connection{dialer: net.Dialer{KeepAlive: config.KeepAlive}}
	c.alive, c.hangUp = context.WithCancel(context.Background())
	connector.Dialer = c

	// The driver heeds no context while it looks up a name or waits for the server's first answer.
	done := make(chan error, 1)
	go func() {
		defer func() {
			if r := recover(); r != nil { // as on a port where something else listens
				done <- fmt.Errorf("its answer is not TDS: %v", r)
			}
		}()
		conn, err := connector.Connect(c.alive)
		c.conn, _ = conn.(*mssql.Conn)
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(patience):
		err = fmt.Errorf("no answer within %s", patience.Round(time.Millisecond))
	}
	if err != nil {
		c.hangUp()
		return nil, config.loginError(err, database)
	}
	return c, nil
}

// send starts a batch. Until finish is called, the end of ctx cancels the batch on the server.
// Finish reports whether the connection is still fit for use.
func (c *connection) send(ctx context.Context, batch string, args []sql.NamedArg) (rows *Rows, finish func() bool) {
	// With a parameter the batch goes through sp_executesql, which undoes its SET options and drops its #tables.
	values := []driver.NamedValue{{Name: "tidemark", Value: true}}
	for _, arg := range args {
		values = append(values, driver.NamedValue{Name: arg.Name, Value: arg.Value})
	}
	ctx, cancel := context.WithCancel(ctx)
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, c.hangUp) })
	rows = &Rows{ctx: ctx}
	rows.err = c.start(ctx, batch, values, rows)
	return rows, func() bool {
		fit := rows.ended && rows.err == nil && unwatch()
		if cancel(); rows.results != nil && !rows.ended {
			_ = rows.results.Close() // sends the cancel and waits for the server to confirm it
		}
		return fit
	}
}

func (c *connection) start(ctx context.Context, batch string, values []driver.NamedValue, rows *Rows) error {
	for i := range values {
		if err := c.conn.CheckNamedValue(&values[i]); err != nil {
			return fmt.Errorf("parameter @%s: %w", values[i].Name, err)
		}
	}
	statement, err := c.conn.PrepareContext(ctx, batch)
	if err != nil {
		return err
	}
	results, err := statement.(*mssql.Stmt).QueryContext(ctx, values)
	if err != nil {
		return err
	}
	rows.results = results.(*mssql.Rows)
	rows.describe()
	return nil
}
