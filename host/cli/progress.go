package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/tidemark/tidemark/host/service"
)

// Work that is over by then gets no bar.
const progressAfter = 400 * time.Millisecond

// showProgress draws the progress that is reported through the context, if stderr is a terminal. Done removes it.
func (a *app) showProgress(ctx context.Context, label string) (_ context.Context, done func()) {
	_, height, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil {
		return ctx, func() {}
	}
	options := []mpb.ContainerOption{mpb.WithOutput(a.stderr), mpb.WithWidth(78)}
	if height == 0 { // as on a serial line or in a new container, where mpb would find no room
		options = append(options, mpb.WithOutput(io.MultiWriter(a.stderr)), mpb.ForceTTY(), mpb.WithAutoRefresh())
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
			display = mpb.New(options...)
			bar = display.AddBar(0, mpb.BarWidth(36), mpb.PrependDecorators(decor.Name(label+" "), decor.Percentage(decor.WCSyncSpace)),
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
