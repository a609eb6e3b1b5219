package output

import (
	"bufio"
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// rowGroupSize is how many bytes of rows make a row group, which is held in memory until it is whole.
const rowGroupSize = 32 << 20

type parquetWriter struct {
	out      io.Writer
	buffered *bufio.Writer // also keeps the file writer from closing out
	file     *pqarrow.FileWriter
	schema   *arrow.Schema
	encoder  rows.Encoder
	held     int
}

func (w *parquetWriter) Start(columns []schemas.Column) error {
	reader, err := w.asArrow(rows.NewBatch(columns))
	if err != nil {
		return err
	}
	fields := reader.Schema().Fields()
	for i, name := range distinctNames(columns) {
		fields[i].Name = name
	}
	w.schema, w.buffered = arrow.NewSchema(fields, nil), bufio.NewWriterSize(w.out, 64<<10)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	w.file, err = pqarrow.NewFileWriter(w.schema, w.buffered, properties, pqarrow.DefaultWriterProps())
	return err
}

// asArrow goes by way of the wire format, so that the mapping of types is written once.
func (w *parquetWriter) asArrow(b *rows.Batch) (*ipc.Reader, error) {
	stream, err := w.encoder.Encode(b)
	if err != nil {
		return nil, err
	}
	return ipc.NewReader(bytes.NewReader(stream))
}

func (w *parquetWriter) Write(b *rows.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	reader, err := w.asArrow(b)
	if err != nil {
		return err
	}
	record, err := reader.Read()
	if err != nil {
		return err
	}
	if w.held >= rowGroupSize {
		if err := w.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		w.held = 0
	}
	w.held += b.Size()
	return w.file.WriteBuffered(array.NewRecordBatch(w.schema, record.Columns(), record.NumRows()))
}

func (w *parquetWriter) Close() error {
	if w.file == nil {
		return nil
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	return w.buffered.Flush()
}
