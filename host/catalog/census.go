package catalog

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
)

// Census lists every loaded collector by name.
func (c *Catalog) Census() []schemas.CensusEntry {
	entries := make([]schemas.CensusEntry, len(c.Collectors))
	for i, d := range c.Collectors {
		entries[i] = d.Census()
	}
	return entries
}

// WritePin writes the census to a file for census_pin.
func (c *Catalog) WritePin(path string) error {
	encoded, err := json.MarshalIndent(c.Census(), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(encoded, '\n'), 0o644)
}

func readPin(path string) (pinned []schemas.CensusEntry, err error) {
	data, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &pinned); err != nil {
		return nil, fmt.Errorf("is not a census: %w", err)
	}
	return pinned, nil
}

func (c *Catalog) checkPin() (faults schemas.Faults) {
	path := c.Config.CensusPin
	pinned, err := readPin(path)
	if err != nil {
		return schemas.Faults{c.Config.Fault("census_pin", "%s %v; write it with: tidemark census --pin %[1]s", path, err)}
	}
	fix := "; if that is meant, run: tidemark census --pin " + path
	for _, d := range c.Collectors {
		i := slices.IndexFunc(pinned, func(e schemas.CensusEntry) bool { return e.Collector == d.Name })
		if i < 0 {
			faults = append(faults, d.Fault("it is not in the pinned census"+fix, "name"))
			continue
		}
		was, now := reflect.ValueOf(pinned[i]), reflect.ValueOf(d.Census())
		for field := range now.Type().Fields() {
			if a, b := was.FieldByIndex(field.Index), now.FieldByIndex(field.Index); !a.Equal(b) {
				faults = append(faults, d.Fault(fmt.Sprintf("the pinned census has %#v, and it is now %#v%s", a, b, fix), field.Tag.Get("json")))
			}
		}
	}
	for _, entry := range pinned {
		_, missing := c.Collector(entry.Collector)
		if p := c.plugin(entry.Plugin); missing != nil && (p == nil || p.LoadErr == nil) {
			faults = append(faults, schemas.Fault{File: path, Plugin: entry.Plugin, Collector: entry.Collector, Message: "it is in the pinned census, and no longer loaded" + fix})
		}
	}
	return faults
}
