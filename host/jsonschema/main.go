// Command jsonschema writes the JSON Schemas by which editors complete config and collector files.
// They describe each file's form, in its usual spelling. `tidemark check` applies the other rules.
package main

//go:generate go run .

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

const dir = "../../schemas"

func main() {
	for name, content := range files() {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() map[string][]byte {
	encode := func(s schema) []byte {
		content, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			log.Fatal(err)
		}
		return append(content, '\n')
	}
	return map[string][]byte{"collector.schema.json": encode(collectorSchema()), "config.schema.json": encode(configSchema())}
}
