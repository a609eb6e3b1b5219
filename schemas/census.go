package schemas

// CensusEntry is what the census says of one collector.
type CensusEntry struct {
	Collector       string `json:"collector"`
	Plugin          string `json:"plugin"`
	Engine          string `json:"engine"`
	Kind            Kind   `json:"kind"`
	Table           string `json:"table"`
	WatermarkColumn string `json:"watermark_column"`
	UTCTwin         string `json:"utc_twin"`
	NumericTwin     string `json:"numeric_twin"`
	PerDatabase     string `json:"per_database"`
	Cacheable       bool   `json:"cacheable"`
	SecondWriter    bool   `json:"second_writer"`
}

// Census is the collector's entry in the census.
func (d *Declaration) Census() CensusEntry {
	w := d.Watermark
	return CensusEntry{
		Collector: d.Name, Plugin: d.Origin.Plugin, Engine: d.Engine, Kind: d.Kind, Table: d.TableName(),
		WatermarkColumn: w.Column, UTCTwin: w.UTCTwin, NumericTwin: w.NumericTwin,
		PerDatabase: d.PerDatabase, Cacheable: w.Cacheable, SecondWriter: d.SecondWriter,
	}
}
