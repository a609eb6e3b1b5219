// Package showplan sums up a query plan's XML, and masks the credentials in it. Start at [Read].
package showplan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
	"github.com/tidemark/tidemark/schemas/sqltext"
)

// Plan is the plan of a statement or a batch.
type Plan struct {
	XML        string
	Statements int
	// Cost is the estimate for all the statements. The hashes and EstimatedRows are the costliest one's.
	Cost, EstimatedRows float64
	QueryHash, PlanHash string // 0x and 16 digits, or ""
	Parallel            bool
	// Warnings names each kind once, in order, as in NoJoinPredicate or SpillToTempDb.
	Warnings       []string
	MissingIndexes []MissingIndex
}

// MissingIndex is an index that the optimizer wished for. Names are in brackets.
type MissingIndex struct {
	Table                         string
	Equality, Inequality, Include []string
	Impact                        float64 // the percentage of the statement's cost that it would save
}

func (m MissingIndex) String() string {
	text := fmt.Sprintf("%s (%s)", m.Table, strings.Join(slices.Concat(m.Equality, m.Inequality), ", "))
	if len(m.Include) > 0 {
		text += fmt.Sprintf(" INCLUDE (%s)", strings.Join(m.Include, ", "))
	}
	return text
}

// Read decodes a plan. One that is broken gives an error and no XML.
func Read(source string) (Plan, error) {
	root, err := parseMasked(source)
	if err != nil {
		return Plan{}, err
	}
	if root = root.Child("ShowPlanXML"); root == nil {
		return Plan{}, errors.New("the XML is no query plan")
	}
	plan, costliest := Plan{XML: root.XML()}, -1.0
	for _, node := range root.Descendants() {
		switch {
		case strings.HasPrefix(node.Name, "Stmt"):
			cost := number(node.Attr("StatementSubTreeCost"))
			if plan.Statements, plan.Cost = plan.Statements+1, plan.Cost+cost; cost > costliest {
				costliest, plan.EstimatedRows = cost, number(node.Attr("StatementEstRows"))
				plan.QueryHash, plan.PlanHash = hash(node.Attr("QueryHash")), hash(node.Attr("QueryPlanHash"))
			}
		case node.Name == "RelOp":
			plan.Parallel = plan.Parallel || isTrue(node.Attr("Parallel"))
		case node.Name == "Warnings":
			plan.Warnings = append(plan.Warnings, warnings(node)...)
		case node.Name == "MissingIndexGroup":
			for index := range node.Children() {
				plan.MissingIndexes = append(plan.MissingIndexes, missingIndex(index, number(node.Attr("Impact"))))
			}
		}
	}
	plan.Warnings = slices.Compact(slices.Sorted(slices.Values(plan.Warnings)))
	return plan, nil
}

// parseMasked hides every constant of a plan that touches a credential, since a plan repeats
// a value far from the name that marks it as one.
func parseMasked(source string) (*xmltree.Node, error) {
	sensitive, columns := false, map[string]bool{}
	root, err := xmltree.Parse(source, func(attribute, value string) string {
		if attribute == "Column" && !columns[value] {
			columns[value] = true
			sensitive = sensitive || sqltext.Mask(value+" = 'x'") != value+" = 'x'"
		}
		masked := xmltree.Credentials(attribute, value)
		sensitive = sensitive || masked != value
		return masked
	})
	if err != nil || !sensitive {
		return root, err
	}
	return xmltree.Parse(source, func(attribute, value string) string {
		switch attribute {
		case "ConstValue", "ParameterCompiledValue", "ParameterRuntimeValue":
			return "***"
		case "ScalarString", "Expression", "RemoteQuery":
			if strings.Contains(value, "'") || strings.Contains(value, "0x") {
				return "***"
			}
		}
		return xmltree.Credentials(attribute, value)
	})
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0
	}
	return n
}

func isTrue(text string) bool { return text == "1" || text == "true" }

// hash restores the leading zeros that some versions leave out, so that it matches the dynamic views'.
func hash(text string) string {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("0x%016X", n)
}

func warnings(node *xmltree.Node) (names []string) {
	for _, a := range node.Attrs {
		if isTrue(a.Value) {
			names = append(names, a.Name.Local)
		}
	}
	for child := range node.Children() {
		names = append(names, child.Name)
	}
	return names
}

func missingIndex(node *xmltree.Node, impact float64) MissingIndex {
	columns := map[string][]string{}
	for group := range node.Children() {
		usage := group.Attr("Usage")
		for column := range group.Children() {
			columns[usage] = append(columns[usage], column.Attr("Name"))
		}
	}
	return MissingIndex{
		Table:    node.Attr("Database") + "." + node.Attr("Schema") + "." + node.Attr("Table"),
		Equality: columns["EQUALITY"], Inequality: columns["INEQUALITY"], Include: columns["INCLUDE"], Impact: impact,
	}
}
