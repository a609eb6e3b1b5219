package supervisor

import "time"

// The longest wait is well under the scheduler's early retry, so that a retry always reaches the server.
const firstBackOff, maxBackOff = 500 * time.Millisecond, 16 * time.Second

// backOff stands in for something that keeps failing, for a time that doubles. The zero value is healthy.
type backOff struct {
	err  error
	at   time.Time
	wait time.Duration
}

func (b backOff) after(err error) backOff {
	return backOff{err: err, at: time.Now(), wait: min(max(2*b.wait, firstBackOff), maxBackOff)}
}

// holding is the last error while the wait lasts, unless it is older than notBefore.
func (b backOff) holding(notBefore time.Time) error {
	if b.at.Before(notBefore) || time.Since(b.at) >= b.wait {
		return nil
	}
	return b.err
}
