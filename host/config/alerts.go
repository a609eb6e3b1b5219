package config

import "github.com/tidemark/tidemark/schemas"

// Alerts is the config's alerts section.
type Alerts struct{}

func (c *Config) checkAlerts() schemas.Faults { return nil }
