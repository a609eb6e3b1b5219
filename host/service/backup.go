package service

import (
	"context"
	"errors"
	"io"

	"github.com/tidemark/tidemark/storage"
)

// Backup writes a copy of the store as it was at one moment. It needs no plugin, and migrates nothing.
func (h *Host) Backup(ctx context.Context, w io.Writer) error {
	store, err := h.open(ctx, false)
	if err != nil {
		return err
	}
	if _, err := store.Servers(ctx); errors.Is(err, storage.ErrEmpty) {
		return err
	}
	return store.Backup(ctx, w)
}
