package postgresql

import "github.com/tidemark/tidemark/sdk"

// logCollectors lists the collectors that read the server's log.
func logCollectors() []sdk.Collector { return nil }
