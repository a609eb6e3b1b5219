package questions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

// The bounds of an answer.
const (
	MaxRows    = 20_000
	MaxBuckets = 2_000
	MaxBytes   = 16 << 20
	Timeout    = 20 * time.Second

	defaultBuckets = 120
	// Over a longer range, a question reads a table's hourly rollup if it can.
	longRange = 2 * day
	// Over a longer one still, a series of every statement is by the day.
	longerRange = 10 * day
	day         = 24 * time.Hour
)

// Request asks one question. It needs only the fields that the question uses.
type Request struct {
	Question string `json:"question"`
	// Server is bound as @server, its id. A question about a whole fleet takes Engine instead.
	Server string `json:"server,omitempty"`
	Engine string `json:"engine,omitempty"`
	// From is inclusive and To is not. They are @from and @to, and default to the last hour.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Bucket is @bucket, the seconds that one point of a series covers. Buckets start at its multiples since 1970.
	Bucket int64 `json:"bucket,omitempty"`
	// ID is @id, a 64-bit integer, which JSON cannot carry as a number.
	ID string `json:"id,omitempty"`
	// Name is @name, any text.
	Name string `json:"name,omitempty"`
	// Collector is what the questions of [Declared] are about.
	Collector string `json:"collector,omitempty"`
	// Limit is the most rows to give. Default: [MaxRows].
	Limit int `json:"limit,omitempty"`

	// rolled is @rolled_from and @rolled_to, the part of the range that a rollup covers. Its whole days are @days_from and @days_to.
	rolled span
}

// Complete fills in the defaults, and refuses a request that is out of bounds.
func (r *Request) Complete(now time.Time) error {
	if r.To.IsZero() {
		r.To = now
	}
	if r.From.IsZero() {
		r.From = r.To.Add(-time.Hour)
	}
	seconds := r.To.Unix() - r.From.Unix()
	r.Bucket, r.Limit = cmp.Or(r.Bucket, bucketFor(seconds)), cmp.Or(r.Limit, MaxRows)
	switch {
	case !r.From.Before(r.To):
		return errors.New("the range ends before it starts; give a from that is earlier than to")
	case r.Bucket < 0 || seconds/r.Bucket > MaxBuckets:
		return fmt.Errorf("a series has at most %d points; give a bucket of at least %d seconds", MaxBuckets, seconds/MaxBuckets+1)
	case r.Limit < 0 || r.Limit > MaxRows:
		return fmt.Errorf("the limit must be from 1 to %d rows", MaxRows)
	}
	return nil
}

// bucketFor is whole minutes for a short range and whole hours, which rollups can serve, for a long one.
func bucketFor(seconds int64) int64 {
	unit := int64(60)
	if seconds > int64(longRange/time.Second) {
		unit = 3600
	}
	return max((seconds/defaultBuckets+unit-1)/unit, 1) * unit
}

var parameters = []schemas.Column{
	{Name: "server", Type: schemas.Int64}, {Name: "from", Type: schemas.TimestampTZ}, {Name: "to", Type: schemas.TimestampTZ},
	{Name: "bucket", Type: schemas.Float64}, {Name: "id", Type: schemas.Int64}, {Name: "name", Type: schemas.Text},
	{Name: "rolled_from", Type: schemas.TimestampTZ}, {Name: "rolled_to", Type: schemas.TimestampTZ},
	{Name: "days_from", Type: schemas.TimestampTZ}, {Name: "days_to", Type: schemas.TimestampTZ},
}

func (q *Question) bind(r Request, server int64) (storage.Question, error) {
	used := q.Parameters()
	id, err := strconv.ParseInt(r.ID, 10, 64)
	switch {
	case slices.Contains(used, "server") && r.Server == "":
		return storage.Question{}, fmt.Errorf("the question %s needs a server", q.Name)
	case slices.Contains(used, "id") && err != nil:
		return storage.Question{}, fmt.Errorf("the question %s needs an id that is a 64-bit integer, not %.100q", q.Name, r.ID)
	}
	values, days := rows.NewBatch(parameters), r.rolled.whole(day)
	err = values.AppendRow(server, r.From, r.To, r.Bucket, id, r.Name, r.rolled.from, r.rolled.to, days.from, days.to)
	// One row more than is wanted shows whether there are more.
	return storage.Question{SQL: q.SQL, Values: values, Reads: q.Reads, MaxRows: r.Limit + 1, Timeout: Timeout}, err
}
