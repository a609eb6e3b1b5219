package local

import (
	"context"
	"math"
	"time"
)

// shortestSpan is long enough for CPU times, which tick 100 times a second.
const shortestSpan = 500 * time.Millisecond

// sampler reads running totals at both ends of a span. A span starts where
// the last ended; the first waits a moment, so that it too has a rate.
type sampler[T any] struct {
	read func(context.Context) (T, error)
	last T
	at   time.Time
}

func (s *sampler[T]) next(ctx context.Context) (before, after T, seconds float64, err error) {
	if s.at.IsZero() {
		if s.last, err = s.read(ctx); err != nil {
			return before, after, 0, err
		}
		s.at = time.Now()
	}
	select {
	case <-time.After(shortestSpan - time.Since(s.at)):
	case <-ctx.Done():
		return before, after, 0, ctx.Err()
	}
	if after, err = s.read(ctx); err != nil {
		return before, after, 0, err
	}
	before, seconds = s.last, time.Since(s.at).Seconds()
	s.last, s.at = after, time.Now()
	return before, after, seconds, nil
}

func rounded(f float64) *float64 { return new(math.Round(f*100) / 100) }

// percent is NULL where there is no whole to take a share of.
func percent[N float64 | uint64](part, whole N) *float64 {
	if whole <= 0 {
		return nil
	}
	return rounded(100 * float64(part) / float64(whole))
}
