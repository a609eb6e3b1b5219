package cli

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tidemark/tidemark/host/service"
)

// Work that is over by then gets no bar.
const progressAfter = 400 * time.Millisecond

// showProgress draws the progress that is reported through the context, if stderr is a terminal. Done removes it.
func (a *app) showProgress(ctx context.Context, label string) (_ context.Context, done func()) {
	if !isatty.IsTerminal(os.Stderr.Fd()) {
		return ctx, func() {}
	}
	var (
		started = time.Now()
		rows    atomic.Int64
		display *mpb.Progress
		bar     *mpb.Bar
	)
	report := func(p service.Progress) {
		if bar == nil && time.Since(started) < progressAfter {
			return
		}
		if rows.Store(p.Rows); bar == nil {
			display = mpb.New(mpb.WithOutput(a.stderr), mpb.WithWidth(40))
			bar = display.AddBar(0, mpb.PrependDecorators(decor.Name(label+" "), decor.Percentage(decor.WCSyncSpace)),
				mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
					elapsed := time.Since(started).Truncate(time.Second)
					if rows.Load() == 0 {
						return elapsed.String()
					}
					return fmt.Sprintf("%d rows, %s", rows.Load(), elapsed)
				})))
		}
		bar.SetTotal(p.Total, false)
		bar.SetCurrent(p.Done)
	}
	return service.WithProgress(ctx, report), func() {
		if bar != nil {
			bar.Abort(true)
			display.Wait()
		}
	}
}
