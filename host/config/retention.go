package config

import (
	"cmp"
	"time"
)

// RetentionOf is how long a collector's rows are kept.
func (c *Config) RetentionOf(collector string) time.Duration {
	return cmp.Or(c.Collectors[collector].Retention, c.Retention)
}
