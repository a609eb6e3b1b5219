package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

func (b *backend) Query(ctx context.Context, sql string, into storage.Sink) error {
	return query.Run(ctx, b, sql, into)
}

func (b *backend) Ask(ctx context.Context, question storage.Question, into storage.Sink) error {
	return query.Ask(ctx, b, b, question, into)
}

// beginQuery starts the transaction in which a statement is checked and then run, so that both read it alike.
func (s *session) beginQuery(ctx context.Context) error {
	if s.pg.TxStatus() != 'I' {
		return nil
	}
	// The server ends the statement by itself soon after its deadline, in case this process is killed first.
	timeout := storage.LongDeadline
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), 0) + time.Second
	}
	return s.classify(s.pg.Exec(ctx, fmt.Sprintf(`BEGIN READ WRITE; SET LOCAL statement_timeout = %d; SET LOCAL lock_timeout = %d;
		SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 1; SET LOCAL jit = off; %s`,
		timeout.Milliseconds(), storage.Deadline.Milliseconds(), roomSQL)).Close())
}

// The planner takes a series for far more groups than it has. With the default 4 MB it would sort every row, on disk.
const roomSQL = "SELECT set_config('work_mem', '32MB', true) WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')"

// restrainSQL keeps a runaway from filling the disk that collection needs, and from outliving a killed client.
// Only a superuser may do the first. The second needs PostgreSQL 14, and is an error on some systems.
const restrainSQL = `SELECT set_config('temp_file_limit', '10GB', true) WHERE current_setting('is_superuser') = 'on' AND current_setting('temp_file_limit') = '-1';
	SELECT set_config('client_connection_check_interval', '1s', true) WHERE current_setting('client_connection_check_interval', true) = '0' AND version() LIKE '%linux%'`

func (s *session) Read(ctx context.Context, sql string, into *query.Result) error {
	if err := s.beginQuery(ctx); err != nil {
		return err
	}
	if err := s.pg.Exec(ctx, restrainSQL).Close(); err != nil {
		return s.classify(err)
	}
	return s.read(ctx, sql, nil, into)
}

func (s *session) Answer(ctx context.Context, question query.Bound, into *query.Result) error {
	values := make([][]byte, len(question.Values))
	for i, v := range question.Values {
		if !v.IsNull(0) {
			values[i] = append([]byte{}, v.Format(0)...) // never nil, which would be NULL
		}
	}
	return s.read(ctx, question.From("*"), values, into)
}

func (s *session) read(ctx context.Context, sql string, parameters [][]byte, into *query.Result) error {
	if err := s.beginQuery(ctx); err != nil {
		return err
	}
	if err := s.pg.Exec(ctx, "SET TRANSACTION READ ONLY").Close(); err != nil {
		return s.classify(err)
	}
	description, err := s.pg.Prepare(ctx, "", sql, nil)
	if err != nil {
		return s.explain(err)
	}
	if len(description.Fields) == 0 {
		return errors.New("the query selects no column; name one after SELECT")
	}
	columns, formats := make([]schemas.Column, len(description.Fields)), make([]int16, len(description.Fields))
	for i, field := range description.Fields {
		columns[i].Name = field.Name
		columns[i].Type, formats[i] = nearestType(field)
	}
	into.Start(columns)
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	result := s.pg.ExecPrepared(ctx, "", parameters, nil, formats)
	for err == nil && result.NextRow() {
		err = copyRow(result.Values(), formats, into)
	}
	if err != nil {
		abandon() // quicker than reading the rest
	}
	_, failed := result.Close()
	if ctx.Err() != nil && s.pg.IsClosed() {
		// The driver cancels the statement in the background, and a command would exit first.
		select {
		case <-s.pg.CleanupDone():
		case <-time.After(5 * time.Second):
		}
	}
	if err != nil {
		return err
	}
	return s.explain(failed)
}

// explain gives the server's verdict on a user's statement, with its hint.
func (s *session) explain(err error) error {
	verdict, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || s.pg.IsClosed():
		return s.classify(err)
	case verdict.Code == "25006": // read_only_sql_transaction
		return query.ErrNotSelect
	case verdict.Hint != "":
		return fmt.Errorf("%w. %s", err, verdict.Hint)
	}
	return err
}

// nearestType also says in which format to ask for the values.
func nearestType(field pgconn.FieldDescription) (schemas.Type, int16) {
	switch field.DataTypeOID {
	case pgtype.Int8OID:
		return schemas.Int64, pgtype.BinaryFormatCode
	case pgtype.Float8OID:
		return schemas.Float64, pgtype.BinaryFormatCode
	case pgtype.TimestampOID:
		return schemas.Timestamp, pgtype.BinaryFormatCode
	case pgtype.TimestamptzOID:
		return schemas.TimestampTZ, pgtype.BinaryFormatCode
	case pgtype.ByteaOID:
		return schemas.Bytes, pgtype.BinaryFormatCode
	case pgtype.BoolOID:
		return schemas.Bool, pgtype.TextFormatCode
	case pgtype.Int2OID, pgtype.Int4OID:
		return schemas.Int64, pgtype.TextFormatCode
	case pgtype.Float4OID:
		return schemas.Float64, pgtype.TextFormatCode
	case pgtype.NumericOID:
		digits := int(field.TypeModifier) - 4 // precision, then scale, in 16 bits each
		if declared := schemas.DecimalOf(digits>>16, digits&0xffff); declared.Base() == schemas.Decimal {
			return declared, pgtype.TextFormatCode
		}
		return query.Number, pgtype.TextFormatCode
	}
	return schemas.Text, pgtype.TextFormatCode
}

func copyRow(values [][]byte, formats []int16, into *query.Result) error {
	for i, value := range values {
		if err := appendResult(&into.Vectors[i], value, formats[i]); err != nil {
			return query.Misfit(&into.Vectors[i], err)
		}
	}
	return into.EndRow()
}

func appendResult(v *rows.Vector, value []byte, format int16) error {
	switch {
	case value == nil:
		v.AppendNull()
	case format == pgtype.TextFormatCode, v.Kind == rows.Bytes:
		return v.ConvertBytes(value)
	case v.Kind == rows.Timestamp, v.Kind == rows.TimestampTZ:
		stamp := int64(be.Uint64(value))
		if stamp < rows.MinTime-pgurl.Epoch || stamp > rows.MaxTime-pgurl.Epoch {
			return errors.New("a time is infinite, or outside the years 1 to 9999")
		}
		v.AppendWord(stamp + pgurl.Epoch)
	default:
		v.AppendWord(int64(be.Uint64(value)))
	}
	return nil
}
