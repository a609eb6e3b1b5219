package schemas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Fault is one reason to refuse a config or a declaration. Its message names the fix.
type Fault struct {
	File      string   `json:"file,omitempty"`
	Line      int      `json:"line,omitempty"`
	Plugin    string   `json:"plugin,omitempty"`
	Collector string   `json:"collector,omitempty"`
	Fields    []string `json:"fields,omitempty"`
	Message   string   `json:"message"`
}

func (f Fault) Error() string {
	var parts []string
	switch {
	case f.File != "" && f.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", f.File, f.Line))
	case f.File != "":
		parts = append(parts, f.File)
	case f.Plugin != "":
		parts = append(parts, fmt.Sprintf("plugin %q", f.Plugin))
	}
	if f.Collector != "" {
		parts = append(parts, fmt.Sprintf("collector %q", f.Collector))
	}
	if len(f.Fields) > 0 {
		parts = append(parts, strings.Join(f.Fields, " and "))
	}
	return strings.Join(append(parts, f.Message), ": ")
}

// Faults is every reason at once, one to a line.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Err is nil for no faults, and otherwise the faults in file order. It leaves
// out that a field is missing where an earlier fault says why it could not be read.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	type place struct{ file, field string }
	faulty := map[place]bool{}
	fs = slices.DeleteFunc(slices.Clone(fs), func(f Fault) bool {
		if f.File == "" || len(f.Fields) > 1 {
			return false
		}
		field := strings.Join(f.Fields, "")
		if !strings.HasPrefix(f.Message, "missing;") {
			faulty[place{f.File, field}] = faulty[place{f.File, field}] || !strings.HasPrefix(f.Message, unknownKey)
			return false
		}
		return faulty[place{f.File, field}] || faulty[place{f.File, parent(field)}]
	})
	slices.SortStableFunc(fs, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return fs
}

// Fault reports a problem with the given fields of d, at the line of the first.
func (d *Declaration) Fault(message string, fields ...string) Fault {
	f := Fault{File: d.Origin.File, Plugin: d.Origin.Plugin, Collector: d.Name, Fields: fields, Message: message}
	if len(fields) > 0 {
		f.Line = d.Origin.Lines.Of(fields[0])
	}
	return f
}

// Suggest is the end of a message about an unknown word: the nearest valid one, or all of them.
func Suggest[S ~string](word string, valid []S) string {
	if len(valid) == 0 {
		return "there are none to choose from"
	}
	nearest, near := nearestTo(word, valid)
	if near {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	const most = 20
	if len(valid) > most {
		return fmt.Sprintf("the nearest is %q", nearest)
	}
	words := make([]string, len(valid))
	for i, s := range valid {
		words[i] = string(s)
	}
	return "use one of: " + strings.Join(words, ", ")
}

// nearestTo picks from at least one valid word, and says whether a slip of the finger explains the difference.
func nearestTo[S ~string](word string, valid []S) (nearest S, near bool) {
	const longest = 200
	word = strings.ToLower(word[:min(len(word), longest)])
	distance := func(s S) int {
		return levenshtein.ComputeDistance(word, strings.ToLower(string(s[:min(len(s), longest)])))
	}
	nearest = slices.MinFunc(valid, func(a, b S) int { return cmp.Compare(distance(a), distance(b)) })
	return nearest, distance(nearest) <= max(2, len(word)/3)
}
