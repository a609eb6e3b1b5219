package schemas

import (
	"slices"
	"strings"
)

// ParseFile reads a collector file. The declaration is nil if the file holds none.
// It reports faults of form, and in what only a file has; [Check] finds the rest.
func ParseFile(file string, data []byte) (*Declaration, Faults) {
	d := &Declaration{}
	lines, faults := DecodeYAML(file, data, d)
	switch {
	case len(lines) <= 1 && len(faults) > 0: // no field could be read
		return nil, faults
	case len(lines) <= 1:
		return nil, Faults{{File: file, Message: "the file is empty; declare a collector in it, or remove it"}}
	}
	d.Origin = Origin{File: file, Lines: lines}
	for i := range faults {
		faults[i].Collector = d.Name
	}
	if engines := []string{PostgreSQL, SQLServer}; d.Engine != "" && !slices.Contains(engines, d.Engine) {
		faults = append(faults, d.Fault("a collector file cannot query engine \""+d.Engine+"\"; "+Suggest(d.Engine, engines), "engine"))
	}
	if strings.TrimSpace(d.Query) == "" {
		faults = append(faults, d.Fault("missing; add the SQL that returns the rows", "query"))
	}
	if c := (checker{d: d}); Platforms[d.Engine] != nil {
		c.requires()
		c.variants()
		faults = append(faults, c.faults...)
	}
	return d, faults
}
