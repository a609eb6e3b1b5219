package plugintest_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

// The test binary is every specimen plugin too: its arguments are a specimen's name and a source file.
func TestMain(m *testing.M) {
	if sdk.Hosted() {
		s := &specimen{Declaration: sdk.Declaration{
			Name: "orders", Engine: sdk.Local, Kind: sdk.Events, Key: []string{"id"}, Watermark: sdk.Watermark{Column: "at"},
		}, path: os.Args[2]}
		specimens[os.Args[1]](s)
		sdk.Serve(sdk.Plugin{Engines: s.engines, Collectors: []sdk.Collector{sdk.NewCollector(s.Declaration, s.collect)}})
	}
	os.Exit(m.Run())
}

type order struct {
	ID      int64
	At      time.Time
	LocalAt time.Time `tidemark:",timestamp"`
	Price   string    `tidemark:",decimal(6,2)"`
}

// specimen is a correct plugin until one of its parts is replaced.
type specimen struct {
	sdk.Declaration
	engines []sdk.Engine
	path    string
	rowCap  int
	before  func(context.Context, *sdk.Run) error
	source  func(*sdk.Run) []order // in place of the file
	keep    func(*sdk.Run, order) bool
	edit    func(run *sdk.Run, kept []order)
}

func fileFeed(path string) plugintest.Feed {
	return func(events []plugintest.Event) error {
		data, err := json.Marshal(events)
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	}
}

func (s *specimen) read(run *sdk.Run) (orders []order, err error) {
	if s.source != nil {
		return s.source(run), nil
	}
	var events []plugintest.Event
	data, err := os.ReadFile(s.path)
	err = errors.Join(err, json.Unmarshal(data, &events))
	for _, e := range events {
		orders = append(orders, order{ID: e.ID, At: e.At, LocalAt: e.At, Price: fmt.Sprint(e.ID % 1000)})
	}
	return orders, err
}

func wall(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

func wanted(run *sdk.Run, o order) bool {
	if run.Declaration().Watermark.Column == "id" {
		return o.ID >= run.SinceID
	}
	return !o.At.Before(run.SinceUTC()) && !wall(o.LocalAt).Before(run.SinceLocal()) || o.ID >= run.SinceID
}

func (s *specimen) collect(ctx context.Context, run *sdk.Run, rows *sdk.Rows[order]) error {
	if s.before != nil {
		if err := s.before(ctx, run); err != nil {
			return err
		}
	}
	orders, err := s.read(run)
	orders = slices.DeleteFunc(orders, func(o order) bool { return s.keep == nil && !wanted(run, o) || s.keep != nil && !s.keep(run, o) })
	if s.rowCap > 0 && len(orders) > s.rowCap {
		orders = orders[:s.rowCap]
		run.SetCapped()
	}
	if s.edit != nil {
		s.edit(run, orders)
	}
	for _, o := range orders {
		err = errors.Join(err, rows.Add(o))
	}
	return err
}

func (s *specimen) each(change func(o *order)) {
	s.edit = func(_ *sdk.Run, kept []order) {
		for i := range kept {
			change(&kept[i])
		}
	}
}

func (s *specimen) twin() { s.Watermark = sdk.Watermark{Column: "local_at", UTCTwin: "at"} }

// bookmark keeps the highest place in the state, and returns the rows that pass it.
func (s *specimen) bookmark(place func(order) int64, passes func(place, mark int64) bool) {
	s.keep = func(run *sdk.Run, o order) bool {
		mark, _ := strconv.ParseInt(string(run.State), 10, 64)
		return passes(place(o), mark)
	}
	s.edit = func(run *sdk.Run, kept []order) {
		mark, _ := strconv.ParseInt(string(run.State), 10, 64)
		for _, o := range kept {
			mark = max(mark, place(o))
		}
		run.State = strconv.AppendInt(nil, mark, 10)
	}
}

// ticking is a live source that gains a row each step, and holds the newest n.
func (s *specimen) ticking(step time.Duration, n int) {
	s.source = func(*sdk.Run) (orders []order) {
		for at := time.Now().Truncate(step); len(orders) < n; at = at.Add(-step) {
			orders = append(orders, order{ID: at.UnixMilli(), At: at, LocalAt: at, Price: "1"})
		}
		return orders
	}
}

func (s *specimen) ownEngine() {
	s.Engine, s.engines = "shop", []sdk.Engine{{Name: "shop", Schemes: []string{"shop"}}}
}

func slowly(ctx context.Context, _ *sdk.Run) error {
	select {
	case <-time.After(60 * time.Millisecond):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func skipsSince(s *specimen) {
	s.keep = func(run *sdk.Run, o order) bool { return o.At.After(run.Since) }
}

func snapshot(s *specimen) { s.Kind, s.Watermark = sdk.Snapshot, sdk.Watermark{} }

func logsSecret(s *specimen) {
	s.before = func(_ context.Context, run *sdk.Run) error {
		run.Log().Debug("connecting", "url", run.Server.URL, "password", run.Server.Secret)
		return nil
	}
}

func bookmarksID(s *specimen) {
	s.bookmark(func(o order) int64 { return o.ID }, func(place, mark int64) bool { return place > mark })
}

var started = time.Now()

var specimens = map[string]func(*specimen){
	// Correct.
	"plain":         func(*specimen) {},
	"slow":          func(s *specimen) { s.twin(); s.before = slowly },
	"utc twin key":  func(s *specimen) { s.twin(); s.Key = []string{"at"} },
	"numeric twin":  func(s *specimen) { s.Watermark = sdk.Watermark{Column: "local_at", NumericTwin: "id"} },
	"bare local":    func(s *specimen) { s.Watermark.Column = "local_at" },
	"by id":         func(s *specimen) { s.Watermark.Column = "id" },
	"upserts":       func(s *specimen) { s.Kind = sdk.Upserts },
	"snapshot":      snapshot,
	"ignores since": func(s *specimen) { s.keep = func(*sdk.Run, order) bool { return true } },
	"paged":         func(s *specimen) { s.rowCap = 3 },
	"ring buffer":   func(s *specimen) { s.ticking(20*time.Millisecond, 1000) },
	"tiny ring":     func(s *specimen) { s.ticking(time.Millisecond, 5) },
	"huge":          func(s *specimen) { s.ticking(time.Hour, 200_000) },
	"sampler":       func(s *specimen) { s.ticking(time.Microsecond, 1); s.Key = []string{"at"} },
	"sampler by second": func(s *specimen) {
		s.source = func(*sdk.Run) []order {
			return []order{{ID: time.Now().UnixNano(), At: time.Now().Truncate(time.Second), Price: "1"}}
		}
	},
	"sampler by name": func(s *specimen) {
		s.Key = []string{"price"}
		s.source = func(*sdk.Run) []order { return []order{{At: time.Now(), Price: "1"}, {At: time.Now(), Price: "2"}} }
	},
	"remembers what it sent": func(s *specimen) {
		name := func(o order) string { return fmt.Sprint(o.ID, "@", o.At.Unix()) }
		sent := func(run *sdk.Run) (names []string) { _ = json.Unmarshal(run.State, &names); return names }
		s.keep = func(run *sdk.Run, o order) bool { return !slices.Contains(sent(run), name(o)) }
		s.edit = func(run *sdk.Run, kept []order) {
			names := sent(run)
			for _, o := range kept {
				names = append(names, name(o))
			}
			run.State, _ = json.Marshal(names)
		}
	},
	"pins its stamps": func(s *specimen) {
		s.keep = func(*sdk.Run, order) bool { return true }
		s.edit = func(run *sdk.Run, kept []order) {
			drift := time.Duration(time.Now().UnixMicro()%1e6) * time.Microsecond
			_ = json.Unmarshal(run.State, &drift)
			for i := range kept {
				kept[i].At = kept[i].At.Add(drift)
			}
			run.State, _ = json.Marshal(drift)
		}
	},
	"drifts behind a bookmark": func(s *specimen) {
		bookmarksID(s)
		advance := s.edit
		s.each(func(o *order) { o.At = time.Now().Add(time.Duration(o.ID-9) * time.Minute) })
		stamp := s.edit
		s.edit = func(run *sdk.Run, kept []order) { advance(run, kept); stamp(run, kept) }
	},
	"needs a URL": func(s *specimen) {
		s.ownEngine()
		s.before = func(context.Context, *sdk.Run) error { return errors.New("the URL has no host") }
	},
	"needs PostgreSQL": func(s *specimen) { s.Engine = "postgresql" },
	"empty":            func(s *specimen) { s.source = func(*sdk.Run) []order { return nil } },

	// Broken.
	"chatty":          func(*specimen) { fmt.Println("starting up") },
	"misspelt engine": func(s *specimen) { s.Engine = "lokal" },
	"no key":          func(s *specimen) { s.Key = nil },
	"panics":          func(s *specimen) { s.each(func(*order) { panic("out of cheese") }) },
	"price too fine":  func(s *specimen) { s.each(func(o *order) { o.Price = "0.001" }) },
	"key too coarse": func(s *specimen) {
		s.source = func(*sdk.Run) []order {
			return []order{{ID: 1, At: time.Unix(1e9, 0), Price: "1"}, {ID: 1, At: time.Unix(1e9, 0), Price: "2"}}
		}
	},
	"key is the row number": func(s *specimen) {
		s.edit = func(_ *sdk.Run, kept []order) {
			for i := range kept {
				kept[i].ID = int64(i)
			}
		}
	},
	"stamped now":        func(s *specimen) { s.each(func(o *order) { o.At = time.Now() }) },
	"named, stamped now": func(s *specimen) { s.Key = []string{"price"}; s.each(func(o *order) { o.At = time.Now() }) },
	"stamped by age": func(s *specimen) {
		s.Key = []string{"at"}
		s.each(func(o *order) { o.At = time.Now().Truncate(time.Second).Add(time.Duration(o.ID-9) * time.Minute) })
	},
	"stamped from start-up": func(s *specimen) { s.each(func(o *order) { o.At = started.Add(time.Duration(o.ID-9) * time.Second) }) },
	"stamped now, with state": func(s *specimen) {
		s.each(func(o *order) { o.At = time.Now() })
		s.before = func(_ context.Context, run *sdk.Run) error { run.State = []byte("seen"); return nil }
	},
	"random key": func(s *specimen) {
		s.each(func(o *order) { o.ID, _ = strconv.ParseInt(rand.Text()[:10], 36, 64) })
	},
	"twin of another time": func(s *specimen) {
		s.twin()
		s.keep = func(*sdk.Run, order) bool { return true }
		s.each(func(o *order) { o.At = o.At.Add(7 * time.Minute) })
	},
	"skips since":             skipsSince,
	"skips since, own engine": func(s *specimen) { s.ownEngine(); skipsSince(s) },
	"skips since, live":       func(s *specimen) { s.ticking(20*time.Millisecond, 1000); skipsSince(s) },
	"skips since, capped":     func(s *specimen) { skipsSince(s); s.rowCap = 5 },
	"stuck at its cap":        func(s *specimen) { s.Watermark.Overlap, s.rowCap = "1h", 3 },
	"skips the mark":          func(s *specimen) { s.keep = func(run *sdk.Run, o order) bool { return !o.At.Equal(run.Mark) } },
	"skips the id": func(s *specimen) {
		s.Watermark.Column = "id"
		s.keep = func(run *sdk.Run, o order) bool { return o.ID > run.SinceID }
	},
	"ignores since_id": func(s *specimen) {
		s.Watermark.NumericTwin = "id"
		s.keep = func(run *sdk.Run, o order) bool { return !o.At.Before(run.Since) }
	},
	"always local": func(s *specimen) {
		s.twin()
		s.keep = func(run *sdk.Run, o order) bool { return !wall(o.LocalAt).Before(run.Since) }
	},
	"deaf": func(s *specimen) {
		s.before = func(ctx context.Context, run *sdk.Run) error {
			if slowly(ctx, run) != nil {
				time.Sleep(2500 * time.Millisecond)
			}
			return nil
		}
	},
	"sleeps": func(s *specimen) {
		s.before = func(context.Context, *sdk.Run) error { time.Sleep(3 * time.Second); return nil }
	},
	"keeps its lock on cancel": func(s *specimen) {
		var busy sync.Mutex
		s.before = func(ctx context.Context, run *sdk.Run) error {
			if !busy.TryLock() {
				return errors.New("busy")
			}
			if err := slowly(ctx, run); err != nil {
				return err
			}
			busy.Unlock()
			return nil
		}
	},
	"place in memory": func(s *specimen) {
		sent := map[int64]bool{}
		s.keep = func(_ *sdk.Run, o order) bool { return !sent[o.ID] }
		s.each(func(o *order) { sent[o.ID] = true })
	},
	"drains its source": func(s *specimen) { s.each(func(*order) { _ = fileFeed(s.path)(nil) }) },
	"lock file": func(s *specimen) {
		_, err := os.OpenFile(s.path+".lock", os.O_CREATE|os.O_EXCL, 0o600)
		s.before = func(context.Context, *sdk.Run) error { return err }
	},
	"logs the secret":               logsSecret,
	"snapshot that logs the secret": func(s *specimen) { snapshot(s); s.ownEngine(); logsSecret(s) },
	"one row for each stamp": func(s *specimen) {
		s.keep = func(run *sdk.Run, o order) bool {
			all, _ := s.read(run)
			return wanted(run, o) && all[slices.IndexFunc(all, func(first order) bool { return first.At.Equal(o.At) })].ID == o.ID
		}
	},
	"bookmarks the time": func(s *specimen) {
		s.bookmark(func(o order) int64 { return o.At.Unix() }, func(place, mark int64) bool { return place >= mark })
	},
	"guesses the instant": func(s *specimen) {
		s.twin()
		s.keep = func(*sdk.Run, order) bool { return true }
		newYork, _ := time.LoadLocation("America/New_York")
		s.each(func(o *order) {
			if _, offset := o.At.Zone(); offset < 0 && o.At.Month() == time.November && o.At.Hour() == 1 && time.Since(o.At) > 23*time.Hour {
				o.At, _ = time.ParseInLocation(time.DateTime, o.LocalAt.Format(time.DateTime), newYork)
			}
		})
	},
	"always UTC": func(s *specimen) {
		s.twin()
		s.keep = func(run *sdk.Run, o order) bool { return !o.At.Before(run.Since) }
	},
	"bookmarks the id": bookmarksID,
}
