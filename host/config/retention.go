package config

import (
	"cmp"
	"time"

	"github.com/tidemark/tidemark/schemas"
)

// How long the log and the hourly rollups are kept by default.
const (
	LogRetention    = 60 * 24 * time.Hour
	RollupRetention = 366 * 24 * time.Hour
)

// RetentionOf is how long a collector's rows are kept. What the config says comes before what the collector declares.
func (c *Config) RetentionOf(d *schemas.Declaration) time.Duration {
	return cmp.Or(c.Collectors[d.Name].Retention, c.Retention, d.Retention, DefaultRetention)
}

// RetentionOfLog is how long the lines of collection_log are kept.
func (c *Config) RetentionOfLog() time.Duration { return cmp.Or(c.Retention, LogRetention) }
