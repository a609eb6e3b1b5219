package sqlserver

import (
	"context"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

type memoryPressure struct {
	SampleTime          time.Time `xml:"-" doc:"When it was recorded."`
	RecordID            int64     `xml:"id,attr" doc:"The record's number since the server started."`
	Notification        *string   `xml:"ResourceMonitor>Notification" doc:"As in RESOURCE_MEMPHYSICAL_LOW."`
	IndicatorsProcess   *int64    `xml:"ResourceMonitor>IndicatorsProcess" doc:"Bits for SQL Server: 1 memory is high, 2 physical memory is low, 4 virtual memory is low."`
	IndicatorsSystem    *int64    `xml:"ResourceMonitor>IndicatorsSystem" doc:"The same bits for the machine."`
	NodeID              *int64    `xml:"ResourceMonitor>NodeId" doc:"The NUMA node."`
	AvailablePhysicalKB *int64    `xml:"MemoryRecord>AvailablePhysicalMemory" unit:"kB" doc:"The machine's free memory."`
}

var memoryPressureEvents = builtin[memoryPressure]{
	Declaration: sdk.Declaration{
		Name: "memory_pressure_events", Description: "The resource monitor's notices that memory ran low or recovered.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Key: []string{"record_id"},
		Watermark: sdk.Watermark{Column: "sample_time", Cacheable: true},
		Requires:  schemas.Requires{Grants: serverState, NotOn: notOnAzure},
	},
	statements: statement("memory_pressure_events", ringBufferSQL),
	try:        tryRing,
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[memoryPressure]) error {
		return eachRingRecord(ctx, s, run, "RING_BUFFER_RESOURCE_MONITOR", func(at time.Time, event memoryPressure) error {
			event.SampleTime = at
			return rows.Add(event)
		})
	},
}
