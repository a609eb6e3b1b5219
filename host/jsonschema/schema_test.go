package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
)

func TestSchemasAreCurrent(t *testing.T) {
	for name, want := range files() {
		if got, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) {
			t.Errorf("%s is stale (%v); run: go generate ./host/jsonschema", name, err)
		}
	}
}

// judge wants the schema and Tidemark's own reader to agree that a file is sound, and that each edit spoils it.
func judge(t *testing.T, schemaFile string, read func([]byte) schemas.Faults, sound string, edits ...[2]string) {
	t.Helper()
	validator, err := jsonschema.NewCompiler().Compile(filepath.Join(dir, schemaFile))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(file string) error {
		var document any
		if err := yaml.Unmarshal([]byte(file), &document); err != nil {
			t.Fatal(err)
		}
		return validator.Validate(document)
	}
	if err, faults := validate(sound), read([]byte(sound)); err != nil || faults != nil {
		t.Errorf("%s\nthe schema says: %v\nTidemark says: %v", sound, err, faults)
	}
	for _, edit := range edits {
		spoilt := strings.Replace(sound, edit[0], edit[1], 1)
		if err, faults := validate(spoilt), read([]byte(spoilt)); err == nil || faults == nil {
			t.Errorf("with %q the schema says: %v\nTidemark says: %v", edit, err, faults)
		}
	}
}

func readCollector(content []byte) schemas.Faults {
	d, faults := schemas.ParseFile("c.yaml", content)
	return append(faults, schemas.Check([]*schemas.Declaration{d})...)
}

func TestCollectorSchema(t *testing.T) {
	judge(t, "collector.schema.json", readCollector, `
name: orders
engine: postgresql
kind: events
interval: 1h30m
columns: [{name: id, type: int64}, {name: price, type: "decimal(18,2)"}]
key: id
watermark: {column: id, overlap: 500, cacheable: true, first_run: all}
query: SELECT id, price FROM orders
`,
		[2]string{"interval", "intervall"}, [2]string{"1h30m", "90"}, [2]string{"1h30m", "soon"},
		[2]string{"name: orders", "name: Orders"}, [2]string{"postgresql", "oracle"}, [2]string{"events", "event"},
		[2]string{"int64", "int"}, [2]string{", type: int64", ""}, [2]string{"key: id", ""}, [2]string{"watermark", "#"},
		[2]string{"column: id, ", ""}, [2]string{"500", "-1"}, [2]string{"true", "1"}, [2]string{"all", "ever"}, [2]string{"query", "#"})
}

func TestShippedCollectorFilesPass(t *testing.T) {
	for _, pattern := range []string{"../../plugins/postgresql/*.yaml", "../../examples/collectors/*.yaml"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Errorf("no files match %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			judge(t, "collector.schema.json", readCollector, string(content))
		}
	}
}

func TestConfigSchema(t *testing.T) {
	read := func(content []byte) schemas.Faults {
		path := filepath.Join(t.TempDir(), "tidemark.yaml")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, faults := config.Load(path)
		return faults
	}
	judge(t, "config.schema.json", read, `
store: postgres://tidemark@db/metrics
defaults: {password_env: PASSWORD, max_connections: 2}
servers:
  - {name: orders, url: "postgres://monitor@orders/app", tags: [prod], options: {databases: [a]}}
collectors:
  wait_stats: {interval: 30s, retention: 30d, enabled: false}
`,
		[2]string{"store", "stor"}, [2]string{"password_env", "password"}, [2]string{": 2", ": many"}, [2]string{"name: orders, ", ""},
		[2]string{"[prod]", "{a: b}"}, [2]string{"30d", "30"}, [2]string{"false", "never"})
}
