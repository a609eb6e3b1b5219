package rule

import (
	"embed"
	"io/fs"
	"sync"
)

//go:embed defaults/*.yaml
var defaultFiles embed.FS

// Defaults gives the built-in rules, which callers must not change.
var Defaults = sync.OnceValue(func() (rules []*Rule) {
	files, _ := fs.Glob(defaultFiles, "defaults/*.yaml") // the pattern is valid
	for _, file := range files {
		data, _ := defaultFiles.ReadFile(file) // it is embedded
		r, faults := Parse(file, data)
		if len(faults) > 0 {
			panic(faults.Error())
		}
		r.File = ""
		rules = append(rules, r)
	}
	return rules
})
