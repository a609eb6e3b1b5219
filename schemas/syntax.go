package schemas

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxFileSize is the largest config or collector file.
const MaxFileSize = 4 << 20

func parseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("the file is over %d MiB; split it", MaxFileSize>>20)
	}
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for documents := yaml.NewDecoder(bytes.NewReader(asYAML(data))); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			_, err := sizes{}.measure(root)
			return root, err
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

// pasted finds what a copy from a web page brings along, which the parser's errors do not name.
var pasted = regexp.MustCompile("(?m)^```|^[ -]*\u00a0|:\u00a0")

func syntaxFault(file string, data []byte, err error) Fault {
	match := syntaxPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	message := match[2]
	switch at := pasted.FindIndex(data); {
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		message += "; save the file as UTF-8"
	case !strings.HasPrefix(err.Error(), "yaml: "):
	case at != nil:
		line, message = 1+bytes.Count(data[:at[0]], []byte("\n")), "not valid YAML: it has a no-break space; type a plain one"
		if data[at[0]] == '`' {
			message = "not valid YAML: it has a Markdown fence; remove the lines of ```"
		}
	case strings.Contains(message, "unknown anchor"):
		message = "not valid YAML: " + message + "; put its &anchor above it, or quote a value that starts with *"
	default:
		line = max(line, 1) // the parser gives no number for the first line
		message = "not valid YAML: " + message + "; indent with spaces, and quote a value that holds a colon or starts with a symbol"
	}
	return Fault{File: file, Line: line, Message: message}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// asYAML writes out the two escapes of JSON that the YAML parser lacks: \/ and a surrogate pair.
func asYAML(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if len(escape) == 2 && escape[1] != '/' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) != nil {
			return escape
		}
		return []byte(text)
	})
}

// sizes holds how large each anchored value is with its aliases written out, or 0 while it is being measured.
type sizes map[*yaml.Node]size

type size struct{ values, depth int }

// measure refuses a document that would take far more to decode than its length suggests.
func (s sizes) measure(node *yaml.Node) (size, error) {
	const maxValues, maxDepth, bytesPerValue = 500_000, 32, 64
	line := node.Line
	node = resolve(node)
	if known, seen := s[node]; seen && known.values == 0 {
		return known, fmt.Errorf("line %d: the alias *%s is inside its own anchor; write the value out", line, node.Anchor)
	} else if seen {
		return known, nil
	}
	if node.Anchor != "" {
		s[node] = size{}
	}
	total := size{values: 1 + len(node.Value)/bytesPerValue}
	for _, child := range node.Content {
		inner, err := s.measure(child)
		switch total = (size{total.values + inner.values, max(total.depth, inner.depth+1)}); {
		case err != nil:
			return total, err
		case total.values > maxValues:
			return total, fmt.Errorf("line %d: with its aliases written out the file has over %d values; use fewer", line, maxValues)
		case total.depth > maxDepth:
			return total, fmt.Errorf("line %d: values are nested over %d deep; flatten them", line, maxDepth)
		}
	}
	if node.Anchor != "" {
		s[node] = total
	}
	return total, nil
}
