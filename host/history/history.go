// Package history reads the CSV and Parquet files that tidemark import loads.
//
// Start at [Open]. A value is read exactly or refused; one that could mean
// two things is settled by the rest of its file, or refused too.
package history

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// source is one file format.
type source interface {
	// appendRow adds the file's next row to the vectors that the file has, or returns io.EOF.
	appendRow(*rows.Batch) error
	progress() (done, total int64)
	notes() []string
}

// Reader reads one file as a collector's rows.
type Reader struct {
	file    *os.File
	layout  *layout
	source  source
	cleaned bool
	err     error
}

// Open reads the header of a CSV or Parquet file, told apart by content, and matches it to d's columns.
func Open(path string, d *schemas.Declaration) (*Reader, error) {
	// Opening a pipe that nothing writes to would hang.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder or a pipe; import takes one saved CSV or Parquet file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, layout: newLayout(d)}
	if r.source, err = openSource(io.NewSectionReader(file, 0, info.Size()), r.layout); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return r, nil
}

func openSource(content *io.SectionReader, l *layout) (source, error) {
	var magic [4]byte
	if _, err := content.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch start := string(magic[:]); {
	case start == "PAR1":
		return openParquet(content, l)
	case start == "PK\x03\x04", start == "\xd0\xcf\x11\xe0":
		return nil, errors.New(`this is a workbook or a zip archive; save the sheet as "CSV UTF-8", or unpack the archive`)
	case start[:2] == "\x1f\x8b":
		return nil, errors.New("this file is compressed; unpack it with gunzip")
	}
	return openCSV(content, l)
}

// Next returns a new batch of about [rows.BatchSize], or io.EOF after the last. Its columns are the
// declaration's stored columns and then collection_time; those that the file lacks are NULL.
func (r *Reader) Next() (*rows.Batch, error) {
	b := rows.NewBatch(r.layout.columns)
	for r.err == nil && b.Size() < rows.BatchSize {
		if r.err = r.source.appendRow(b); r.err == nil {
			for _, column := range r.layout.absent {
				b.Vectors[column].AppendNull()
			}
		}
	}
	if r.err != nil && r.err != io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
		return nil, fmt.Errorf("%s: %v", r.file.Name(), r.err) //nolint:errorlint // and must not pass for the end
	}
	if b.Len() == 0 {
		return nil, io.EOF
	}
	for i := range b.Vectors {
		size := b.Vectors[i].Size()
		b.Vectors[i].Clean()
		r.cleaned = r.cleaned || b.Vectors[i].Size() != size
	}
	return b, nil
}

// Progress says how much of the file has been read, in bytes of a CSV file or rows of a Parquet file.
func (r *Reader) Progress() (done, total int64) { return r.source.progress() }

// Notes says what has been left out or changed so far. It is complete after the last batch.
func (r *Reader) Notes() []string {
	notes := slices.Concat(r.layout.notes(), r.source.notes())
	if r.cleaned {
		notes = append(notes, `some text held NUL or was not UTF-8; those bytes became U+FFFD (in Excel, save as "CSV UTF-8")`)
	}
	return notes
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
