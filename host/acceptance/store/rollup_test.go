//go:build linux

package store_test

import (
	"fmt"
	"testing"
	"time"
)

const waits = `kind: counters
columns: [{name: wait, type: text}, {name: total, type: int64, counter: true}]
key: [wait]
rollup: [wait, total]
query: SELECT 'io' AS wait, 10 * count(*) AS total FROM runs
`

const hourlyWaits = "SELECT date_part('hour', collection_time), samples, total_delta FROM waits_hourly ORDER BY collection_time"

func minutes(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func TestEachIntervalIsRolledUpOnce(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.declare("waits", waits)
		f.collectAt(minutes(0))
		f.collectAt(minutes(30))
		f.purgeAt(minutes(64), nil)
		f.Expect(hourlyWaits)
		f.purgeAt(minutes(65), nil)
		f.Expect(hourlyWaits, "12|2|10")

		f.Restart()
		f.collectAt(minutes(59)) // as if it had waited out an outage
		f.collectAt(minutes(70))
		f.purgeAt(minutes(71), everything)
		f.Expect("SELECT count(*) FROM waits", "0")
		f.Restart()
		f.collectAt(minutes(80))
		f.purgeAt(days(31), nil)
		f.Expect(hourlyWaits, "12|3|20", "13|2|20")
		f.purgeAt(days(367), nil)
		f.Expect(hourlyWaits)
	})
}

func TestImportedHistoryIsRolledUpOnce(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.declare("waits", waits)
		load := func(minute, delta int) {
			f.Import("s", "waits", fmt.Sprintf("collection_time,wait,total,total_delta\n%s,io,1,%d\n", minutes(minute).Format(time.RFC3339), delta))
		}
		load(0, 1)
		f.purgeAt(days(1), nil)
		load(10, 2)
		load(10, 2)
		load(60, 4)
		f.Expect(hourlyWaits, "12|2|3", "13|1|4")
		f.purgeAt(days(31), nil)
		load(10, 2)
		load(120, 8)
		f.purgeAt(days(31), nil)
		f.Expect(hourlyWaits, "12|2|3", "13|1|4", "14|1|8")
	})
}
