package service

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAPurgeGivesWayToAReload(t *testing.T) {
	var h Host
	reloaded := make(chan struct{})
	err := h.untilReload(t.Context(), func(ctx context.Context) error {
		go func() {
			h.work.Lock()
			defer h.work.Unlock()
			close(reloaded)
		}()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-reloaded:
			return errors.New("the reload ran beside the purge")
		case <-time.After(time.Minute):
			return errors.New("the reload still waits")
		}
	})
	if !errors.Is(err, errReloading) {
		t.Fatal(err)
	}
	<-reloaded
}
