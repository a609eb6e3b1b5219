package benchmarks

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// shape says what the plugin's one collector, t, makes up.
type shape struct {
	Kind schemas.Kind
	Rows int
	// Numbers and Text are the number of int64 columns beside the key, and the bytes in the text column.
	Numbers, Text int
	Databases     int
	Shuffled      bool
	// Active is how many rows change from one run to the next, or for events how many more each second brings.
	Active int
	// Start is the time of the first row. They follow a millisecond apart.
	Start time.Time
}

// install has the server s run a plugin that gives rows of a shape.
func (s site) install(sh shape) {
	if sh.Start.IsZero() {
		sh.Start = time.Now().Add(-time.Duration(sh.Rows) * time.Millisecond)
	}
	mode, _ := json.Marshal(sh)
	s.InstallSelf("rows", string(mode))
	s.Configure("servers: [{name: s, url: 'local://', collectors: [t]}]\ncollectors: {t: {interval: 1s}}")
}

func madeUpRows(mode string) sdk.Plugin {
	var sh shape
	_ = json.Unmarshal([]byte(mode), &sh)
	d := sdk.Declaration{Name: "t", Engine: sdk.Local, Kind: sh.Kind, Key: []string{"id"}, Columns: []sdk.Column{
		{Name: "id", Type: schemas.Int64}, {Name: "stamp", Type: schemas.TimestampTZ}, {Name: "db", Type: schemas.Text}, {Name: "note", Type: schemas.Text},
	}}
	for i := range sh.Numbers {
		d.Columns = append(d.Columns, sdk.Column{Name: fmt.Sprint("n", i), Type: schemas.Int64, Counter: sh.Kind == sdk.Counters})
	}
	if sh.Databases > 0 {
		d.PerDatabase = "db"
	}
	if sh.Kind.Watermarked() {
		d.Watermark = sdk.Watermark{Column: "stamp", Cacheable: sh.Databases == 0}
	}
	if sh.Kind == sdk.Upserts {
		d.Watermark.Overlap = "1h"
	}
	plan := sdk.Plan{FansOut: sh.Databases > 0}
	for i := range sh.Databases {
		plan.Databases = append(plan.Databases, fmt.Sprint("db", i))
	}
	return sdk.Plugin{Collectors: []sdk.Collector{{
		Declaration: d, Collect: sh.collect, Probe: func(context.Context, *sdk.Probe) (sdk.Plan, error) { return plan, nil },
	}}}
}

func (sh shape) collect(_ context.Context, run *sdk.Run) error {
	first, count := 0, sh.Rows
	if sh.Kind == sdk.Events && sh.Active > 0 {
		count = int(time.Since(sh.Start).Milliseconds())
	}
	if sh.Kind == sdk.Events && !run.Since.IsZero() {
		first = max(int(run.Since.Sub(sh.Start).Milliseconds()), 0)
	}
	turn, _ := strconv.Atoi(string(run.State))
	run.State = strconv.AppendInt(nil, int64(turn+1), 10)
	var noise strings.Builder // a store compresses repeated text to nothing
	for random := rand.New(rand.NewPCG(1, 2)); noise.Len() < 2*sh.Text; {
		fmt.Fprintf(&noise, "WHERE c%d = %d ", random.IntN(100), random.IntN(1e6))
	}
	for n := first; n < count; n++ {
		id, growth, v := int64(n), int64(0), run.Vectors()
		if sh.Shuffled {
			id = id * 1_000_003 % int64(count)
		}
		if n < sh.Active && sh.Kind != sdk.Events {
			growth = int64(turn)
		}
		v[0].AppendWord(id)
		v[1].AppendWord(sh.Start.UnixMicro() + id*1000)
		v[2].AppendString(run.Database)
		v[3].AppendString(noise.String()[n%(sh.Text+1):][:sh.Text])
		for c := range sh.Numbers {
			v[4+c].AppendWord(id*int64(c)%100_003 + growth)
		}
		if err := run.EndRow(); err != nil {
			return err
		}
	}
	return nil
}
