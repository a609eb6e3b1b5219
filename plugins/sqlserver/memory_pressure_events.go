package sqlserver

import (
	"context"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

type memoryPressure struct {
	SampleTime          time.Time `xml:"-"`
	RecordID            int64     `xml:"id,attr"`
	Notification        *string   `xml:"ResourceMonitor>Notification"`
	IndicatorsProcess   *int64    `xml:"ResourceMonitor>IndicatorsProcess"`
	IndicatorsSystem    *int64    `xml:"ResourceMonitor>IndicatorsSystem"`
	NodeID              *int64    `xml:"ResourceMonitor>NodeId"`
	AvailablePhysicalKB *int64    `xml:"MemoryRecord>AvailablePhysicalMemory"`
}

var memoryPressureEvents = builtin[memoryPressure]{
	Declaration: sdk.Declaration{
		Name: "memory_pressure_events", Description: "The resource monitor's notices that memory ran low or recovered.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Key: []string{"record_id"},
		Watermark: sdk.Watermark{Column: "sample_time", Cacheable: true},
		Requires:  schemas.Requires{Grants: serverState, NotOn: notOnAzure},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("memory_pressure_events", ringBufferSQL)}
	},
	try: tryRing,
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[memoryPressure]) error {
		return eachRingRecord(ctx, s, run, "RING_BUFFER_RESOURCE_MONITOR", func(at time.Time, event memoryPressure) error {
			event.SampleTime = at
			return rows.Add(event)
		})
	},
}
