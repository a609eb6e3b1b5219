package sqlserver

import "github.com/tidemark/tidemark/sdk"

func moreCollectors() []sdk.Collector {
	return []sdk.Collector{
		deadlocks.collector(), blockedProcessReport.collector(), attention.collector(), longQueryCompletions.collector(),
		schemaObjects.collector(), columnStats.collector(), latchStats.collector(), spinlockStats.collector(), indexObjectStats.collector(),
	}
}
