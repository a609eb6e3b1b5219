package schemas

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

// maxFaults is as many as anyone reads of one file.
const maxFaults = 100

// Lines maps a field's path, such as "watermark.column" or "columns[2].type", to its line.
type Lines map[string]int

// Of is the line of path or, where the file leaves it out, of its nearest parent.
func (l Lines) Of(path string) int {
	for path != "" {
		if line, ok := l[path]; ok {
			return line
		}
		path = parent(path)
	}
	return l[""]
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

// DecodeYAML fills the struct that into points to and reports every fault in the file at once.
// Keys match in any letter case, and so do the values of fields tagged `fold`.
// Lines is nil if the file is not YAML at all.
func DecodeYAML(file string, data []byte, into any) (Lines, Faults) {
	root, err := parseYAML(data)
	if err != nil {
		return nil, Faults{syntaxFault(file, data, err)}
	}
	d := decoder{file: file, lines: Lines{"": max(root.Line, 1)}}
	d.decode(root, reflect.ValueOf(into).Elem(), "")
	return d.lines, d.faults
}

type decoder struct {
	file   string
	lines  Lines
	faults Faults
}

func (d *decoder) fault(node *yaml.Node, path, format string, args ...any) {
	f := Fault{File: d.file, Line: node.Line, Message: fmt.Sprintf(format, args...)}
	if path != "" {
		f.Fields = []string{path}
	}
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, f)
	}
}

func (d *decoder) decode(node *yaml.Node, v reflect.Value, path string) {
	if node = resolve(node); isNull(node) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(node, v.Elem(), path)
	case reflect.Struct, reflect.Map:
		d.mapping(node, v, path)
	case reflect.Slice:
		d.sequence(node, v, path)
	case reflect.Interface:
		d.untyped(node, v, path)
	default:
		d.scalar(node, v, path)
	}
}

func (d *decoder) scalar(node *yaml.Node, v reflect.Value, path string) {
	switch {
	case node.Kind != yaml.ScalarNode:
		d.fault(node, path, "expected a single value; remove the list or mapping, or put it in quotes")
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := ParseDuration(node.Value)
		if err != nil {
			d.fault(node, path, "%v", err)
		} else if duration == 0 {
			d.fault(node, path, "must be more than zero; leave it out for the default")
		}
		v.SetInt(int64(duration))
	case v.Kind() == reflect.String:
		v.SetString(node.Value)
	case v.Kind() == reflect.Bool:
		word := strings.ToLower(node.Value)
		if v.SetBool(slices.Contains([]string{"true", "yes", "on"}, word)); !v.Bool() && !slices.Contains([]string{"false", "no", "off"}, word) {
			d.fault(node, path, "%.80q is neither true nor false; write one of those", node.Value)
		}
	case v.CanInt():
		n, err := strconv.ParseInt(node.Value, 10, v.Type().Bits())
		if v.SetInt(n); err != nil {
			d.fault(node, path, "%.80q is not a whole number; write one such as 4", node.Value)
		}
	default:
		n, err := strconv.ParseFloat(node.Value, 64)
		if v.SetFloat(n); err != nil {
			d.fault(node, path, "%.80q is not a number; write one such as 0.5", node.Value)
		}
	}
}

// untyped fills an interface with what JSON can hold. A date stays as it was written.
func (d *decoder) untyped(node *yaml.Node, v reflect.Value, path string) {
	var value any = node.Value
	switch node.ShortTag() {
	case "!!bool", "!!int", "!!float":
		if err := node.Decode(&value); err != nil {
			d.fault(node, path, "%v", err)
		}
	}
	switch node.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		d.mapping(node, reflect.ValueOf(object), path)
		value = object
	case yaml.SequenceNode:
		var list []any
		d.sequence(node, reflect.ValueOf(&list).Elem(), path)
		value = list
	}
	if value != nil {
		v.Set(reflect.ValueOf(value))
	}
}

func (d *decoder) sequence(node *yaml.Node, v reflect.Value, path string) {
	items := node.Content
	switch {
	case node.Kind == yaml.ScalarNode && v.Type().Elem().Kind() == reflect.String:
		items = unbracketed(node)
	case node.Kind != yaml.SequenceNode:
		d.fault(node, path, "expected a list; start each item with \"- \"")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.lines[itemPath] = item.Line
		d.decode(item, v.Index(i), itemPath)
	}
}

// unbracketed reads `key: id` and `tags: prod, eu` as the lists that they are meant to be. A quoted value is one item.
func unbracketed(node *yaml.Node) (items []*yaml.Node) {
	if node.Style != 0 {
		return []*yaml.Node{node}
	}
	for word := range strings.SplitSeq(strings.TrimSuffix(node.Value, ","), ",") {
		items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(word), Line: node.Line})
	}
	return items
}

func (d *decoder) mapping(node *yaml.Node, v reflect.Value, path string) {
	if node.Kind != yaml.MappingNode {
		d.fault(node, path, "expected \"key: value\" pairs; write each on a line of its own")
		return
	}
	pairs := d.pairs(node, v.Kind() == reflect.Struct, path)
	if v.Kind() == reflect.Struct {
		d.fields(pairs, v, path)
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, p := range pairs {
		element := reflect.New(v.Type().Elem()).Elem()
		d.member(p, element, path)
		v.SetMapIndex(reflect.ValueOf(p.name).Convert(v.Type().Key()), element)
	}
}

type pair struct {
	name       string
	key, value *yaml.Node
}

// pairs lists a mapping's own keys, and then those that it merges in with << and lacks.
func (d *decoder) pairs(node *yaml.Node, fold bool, path string) (pairs []pair) {
	var merged []*yaml.Node
	lines := map[string]int{}
	for nodes := range slices.Chunk(rejoinDecimals(node.Content), 2) {
		p := pair{resolve(nodes[0]).Value, nodes[0], nodes[1]}
		if fold {
			p.name = strings.ToLower(p.name)
		}
		switch line, seen := lines[p.name]; {
		case p.key.Tag == "!!merge" && resolve(p.value).Kind == yaml.SequenceNode:
			merged = append(merged, resolve(p.value).Content...)
		case p.key.Tag == "!!merge":
			merged = append(merged, p.value)
		case seen:
			d.fault(p.key, path, "%.80q is also on line %d; keep one", p.name, line)
		default:
			pairs, lines[p.name] = append(pairs, p), p.key.Line
		}
	}
	for _, source := range merged {
		if resolve(source).Kind != yaml.MappingNode {
			d.fault(source, path, "<< merges \"key: value\" pairs; give it the alias of a mapping")
			continue
		}
		for _, p := range d.pairs(resolve(source), fold, path) {
			if _, seen := lines[p.name]; !seen {
				pairs, lines[p.name] = append(pairs, p), p.key.Line
			}
		}
	}
	return pairs
}

const unknownKey = "unknown key"

func (d *decoder) fields(pairs []pair, v reflect.Value, path string) {
	fields := YAMLFields(v.Type())
	for _, p := range pairs {
		_, known := fields[p.name]
		if !known {
			if path == "" && p.name == "$schema" || len(d.faults) == maxFaults { // $schema is for an editor
				continue
			}
			valid := slices.Sorted(maps.Keys(fields))
			d.fault(p.key, path, unknownKey+" %.80q; %s", p.key.Value, Suggest(p.name, valid))
			// Reading it as the key that was meant spares the user the faults that its absence would cause.
			meant, near := nearestTo(p.name, valid)
			if p.name = meant; !near || slices.ContainsFunc(pairs, func(p pair) bool { return p.name == meant }) {
				continue
			}
		}
		field, reported := fields[p.name], len(d.faults)
		target := v.FieldByIndex(field.Index)
		if d.member(p, target, path); field.Tag.Get("fold") != "" {
			target.SetString(strings.ToLower(target.String()))
		}
		if !known {
			d.faults = d.faults[:reported]
		}
	}
}

func (d *decoder) member(p pair, v reflect.Value, parent string) {
	path := strings.TrimPrefix(fmt.Sprintf("%s.%.200s", parent, p.name), ".")
	d.lines[path] = p.key.Line
	d.decode(p.value, v, path)
}

// fieldsByType spares each of the bundle's thousand columns a walk of its struct, which was a third of loading them.
var fieldsByType sync.Map

// YAMLFields gives a struct's fields by their key in a file, those of embedded structs too. Do not change the map.
func YAMLFields(t reflect.Type) map[string]reflect.StructField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("yaml"); name != "" && name != "-" {
			fields[name] = field
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// rejoinDecimals undoes what YAML does to {type: decimal(18,2)}: it ends the value at the comma.
func rejoinDecimals(pairs []*yaml.Node) []*yaml.Node {
	for i := 1; i+2 < len(pairs); i += 2 {
		joined := *pairs[i]
		joined.Value += "," + pairs[i+1].Value
		if isNull(pairs[i+2]) && decimalPattern.MatchString(strings.ToLower(joined.Value)) {
			return slices.Concat(pairs[:i], []*yaml.Node{&joined}, pairs[i+3:])
		}
	}
	return pairs
}
