package postgres

import (
	"context"
	"errors"

	"github.com/tidemark/tidemark/storage"
)

func (b *backend) Query(context.Context, string, storage.Sink) error { return errors.ErrUnsupported }
