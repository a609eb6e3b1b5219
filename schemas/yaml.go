package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// MaxFileSize is the largest config or collector file.
const MaxFileSize = 4 << 20

// maxValues stops a file whose aliases multiply.
const maxValues = 1_000_000

// Lines maps a field's path, such as "watermark.column" or "columns[2].type", to its line.
type Lines map[string]int

// Of is the line of path or, where the file leaves it out, of its nearest parent.
func (l Lines) Of(path string) int {
	for path != "" {
		if line, ok := l[path]; ok {
			return line
		}
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return l[""]
}

// DecodeYAML fills the struct that into points to and reports every fault in the file at once.
// Keys match in any letter case, and so do the values of fields tagged `fold`.
// Lines is nil if the file is not YAML at all.
func DecodeYAML(file string, data []byte, into any) (Lines, Faults) {
	root, err := parseYAML(data)
	if err != nil {
		return nil, Faults{syntaxFault(file, err)}
	}
	d := decoder{file: file, lines: Lines{"": max(root.Line, 1)}}
	d.decode(root, reflect.ValueOf(into).Elem(), "")
	if d.values > maxValues {
		return nil, Faults{{File: file, Message: "its aliases expand to over a million values; write the values out"}}
	}
	return d.lines, d.faults
}

func parseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("the file is over %d MiB; split it", MaxFileSize>>20)
	}
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, fmt.Errorf("line %d: a second document starts here; give it a file of its own", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var syntaxPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func syntaxFault(file string, err error) Fault {
	match := syntaxPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	message := match[2]
	switch {
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		message += "; save the file as UTF-8"
	case strings.HasPrefix(err.Error(), "yaml: "):
		message = "not valid YAML: " + message + "; indent with spaces, and quote a value that holds a colon or starts with a symbol"
	}
	return Fault{File: file, Line: line, Message: message}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

type decoder struct {
	file   string
	lines  Lines
	faults Faults
	values int
}

func (d *decoder) fault(node *yaml.Node, path, format string, args ...any) {
	f := Fault{File: d.file, Line: node.Line, Message: fmt.Sprintf(format, args...)}
	if path != "" {
		f.Fields = []string{path}
	}
	d.faults = append(d.faults, f)
}

func (d *decoder) decode(node *yaml.Node, v reflect.Value, path string) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if d.values++; d.values > maxValues || isNull(node) {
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
		if err := node.Decode(v.Addr().Interface()); err != nil {
			d.fault(node, path, "%v", err)
		}
	default:
		d.scalar(node, v, path)
	}
}

func (d *decoder) scalar(node *yaml.Node, v reflect.Value, path string) {
	switch {
	case node.Kind != yaml.ScalarNode:
		d.fault(node, path, "expected a single value, not a list or a mapping")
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
	case node.Decode(v.Addr().Interface()) == nil:
	case v.Kind() == reflect.Bool:
		d.fault(node, path, "%q is neither true nor false", node.Value)
	default:
		d.fault(node, path, "%q is not a whole number", node.Value)
	}
}

func (d *decoder) sequence(node *yaml.Node, v reflect.Value, path string) {
	items := node.Content
	switch {
	case node.Kind == yaml.ScalarNode && v.Type().Elem().Kind() == reflect.String:
		items = []*yaml.Node{node} // key: id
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

func (d *decoder) mapping(node *yaml.Node, v reflect.Value, path string) {
	if node.Kind != yaml.MappingNode {
		d.fault(node, path, "expected \"key: value\" pairs")
		return
	}
	pairs := rejoinDecimals(node.Content)
	for i := 0; i < len(pairs); i += 2 { // merged keys go first, so that written ones win
		if pairs[i].Tag == "!!merge" {
			d.merge(pairs[i+1], v, path)
		}
	}
	seen := map[string]int{}
	for i := 0; i < len(pairs); i += 2 {
		key, name := pairs[i], pairs[i].Value
		if v.Kind() == reflect.Struct {
			name = strings.ToLower(name)
		}
		if line, ok := seen[name]; ok {
			d.fault(key, path, "%q is also on line %d; keep one", name, line)
		} else if key.Tag != "!!merge" {
			seen[name] = key.Line
			d.member(name, key, pairs[i+1], v, path)
		}
	}
}

func (d *decoder) merge(node *yaml.Node, v reflect.Value, path string) {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range slices.Backward(sources) {
		d.values += maxValues / 100_000 // also ends a mapping that merges itself before the stack does
		d.decode(source, v, path)
	}
}

func (d *decoder) member(name string, key, value *yaml.Node, v reflect.Value, parent string) {
	path := strings.TrimPrefix(parent+"."+name, ".")
	d.lines[path] = key.Line
	if v.Kind() == reflect.Map {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		element := reflect.New(v.Type().Elem()).Elem()
		d.decode(value, element, path)
		v.SetMapIndex(reflect.ValueOf(name), element)
		return
	}
	fields := YAMLFields(v.Type())
	field, ok := fields[name]
	if !ok {
		d.fault(key, parent, "unknown key %q; %s", key.Value, Suggest(name, slices.Sorted(maps.Keys(fields))))
		return
	}
	target := v.FieldByIndex(field.Index)
	d.decode(value, target, path)
	if field.Tag.Get("fold") != "" {
		target.SetString(strings.ToLower(target.String()))
	}
}

// YAMLFields gives a struct's fields by their key in a file, those of embedded structs too.
func YAMLFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("yaml"); name != "" && name != "-" {
			fields[name] = field
		}
	}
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
