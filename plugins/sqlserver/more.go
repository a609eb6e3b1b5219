package sqlserver

import "github.com/tidemark/tidemark/sdk"

func moreCollectors() []sdk.Collector { return nil }
