package postgresql

import "time"

// cpuSample is a row of pg_cpu_utilization. A second writer declares the same columns, and fills those that it knows.
type cpuSample struct {
	SampleTime    time.Time
	CPUPercent    *float64
	UserPercent   *float64
	SystemPercent *float64
	IowaitPercent *float64
	StealPercent  *float64
	// Aurora Serverless capacity units: in use, and the configured ceiling.
	ServerlessCapacity    *float64
	ServerlessMaxCapacity *float64
}
