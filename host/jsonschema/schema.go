package main

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
)

type schema map[string]any

func collectorSchema() schema {
	s := document[schemas.Declaration]("Tidemark collector file")
	needs := func(field string, kinds ...schemas.Kind) schema {
		return schema{
			"if":   schema{"required": []string{"kind"}, "properties": schema{"kind": schema{"enum": kinds}}},
			"then": schema{"required": []string{field}},
		}
	}
	s["allOf"] = []schema{needs("key", schemas.Counters, schemas.Events, schemas.Upserts), needs("watermark", schemas.Events, schemas.Upserts)}
	return s
}

func configSchema() schema { return document[config.Config]("Tidemark config") }

func document[T any](title string) schema {
	s := describe(reflect.TypeFor[T]())
	s["$schema"], s["title"] = "http://json-schema.org/draft-07/schema#", title // the draft that most editors know
	s["properties"].(schema)["$schema"] = schema{"type": "string", "description": "For editors. Tidemark ignores it."}
	return s
}

const duration = `(\d+d ?)?(\d+(\.\d+)? ?(ns|us|µs|ms|s|m|h) ?)*`

var name = schema{"pattern": schemas.NamePattern, "maxLength": schemas.MaxNameLength}

var version = schema{"type": []string{"string", "integer"}}

// narrower says what a field's Go type cannot.
var narrower = map[string]schema{
	"Declaration.Name":    name,
	"Declaration.Table":   name,
	"Declaration.Engine":  {"enum": []string{schemas.PostgreSQL, schemas.SQLServer}},
	"Declaration.Kind":    {"enum": schemas.Kinds},
	"Declaration.Columns": {"minItems": 1, "maxItems": schemas.MaxColumns},
	"Declaration.Key":     {"maxItems": schemas.MaxKeyColumns, "uniqueItems": true},
	"Config.Servers":      {"allOf": []schema{{"items": schema{"oneOf": []schema{{"required": []string{"name"}}, {"required": []string{"names"}}}}}}},
	"Requires.Version":    version,
	"Variant.Version":     version,
	"Variant.Parts":       {"additionalProperties": schema{"type": []string{"string", "null"}}}, // a name alone stands for itself
	"Column.Name":         name,
	"Column.Type":         {"anyOf": []schema{{"enum": schemas.Types}, {"pattern": `^decimal ?\( ?\d{1,2} ?(, ?\d{1,2} ?)?\)$`}}},
	"Watermark.Overlap":   {"type": []string{"string", "integer"}, "minimum": 0, "pattern": `^(\d+|` + duration + `)$`},
	"Watermark.FirstRun":  {"pattern": `^(all|` + duration + `)$`, "examples": []string{"all", "24h"}},
}

func describe(t reflect.Type) schema {
	if t == reflect.TypeFor[time.Duration]() {
		return schema{"type": "string", "minLength": 2, "pattern": "^" + duration + "$", "examples": []string{"30s", "5m", "2h", "30d"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Struct:
		return describeStruct(t)
	case reflect.Map:
		return schema{"type": "object", "additionalProperties": describe(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.String { // one may stand without brackets
			return schema{"type": []string{"array", "string"}, "items": describe(t.Elem())}
		}
		return schema{"type": "array", "items": describe(t.Elem())}
	case reflect.String:
		return schema{"type": "string"}
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return schema{"type": "integer"}
	case reflect.Float64:
		return schema{"type": "number"}
	}
	return schema{}
}

func describeStruct(t reflect.Type) schema {
	properties, required, fields := schema{}, []string{}, schemas.YAMLFields(t)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field := fields[key]
		property := describe(field.Type)
		property["description"] = field.Tag.Get("doc")
		maps.Copy(property, narrower[t.Name()+"."+field.Name])
		if properties[key] = property; field.Tag.Get("required") != "" {
			required = append(required, key)
		}
	}
	return schema{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}
