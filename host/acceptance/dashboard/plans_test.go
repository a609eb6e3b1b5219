package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidemark/tidemark/host/config"
)

const showplan = `<ShowPlanXML xmlns="http://schemas.microsoft.com/sqlserver/2004/07/showplan"><BatchSequence><Batch><Statements><StmtSimple StatementText="SELECT 1"><QueryPlan>
<RelOp PhysicalOp="Nested Loops" LogicalOp="Inner Join" EstimateRows="5" EstimatedTotalSubtreeCost="10"><Warnings NoJoinPredicate="1"/><NestedLoops>
  <RelOp PhysicalOp="Index Seek" LogicalOp="Index Seek" EstimateRows="5" EstimatedTotalSubtreeCost="2"><IndexScan><Object Schema="[dbo]" Table="[t]" Index="[ix]"/>
    <SeekPredicates><Prefix ScanType="EQ"><RangeColumns><ColumnReference Column="a"/></RangeColumns><RangeExpressions><ScalarOperator ScalarString="[@a]"/></RangeExpressions></Prefix></SeekPredicates>
  </IndexScan></RelOp>
  <RelOp PhysicalOp="Clustered Index Seek" LogicalOp="Clustered Index Seek" EstimateRows="1" EstimateRebinds="4" EstimatedTotalSubtreeCost="7">
    <RunTimeInformation><RunTimeCountersPerThread ActualRows="3"/><RunTimeCountersPerThread ActualRows="4"/></RunTimeInformation>
    <IndexScan Lookup="1"><Object Schema="[dbo]" Table="[t]" Index="[pk]"/></IndexScan>
  </RelOp>
</NestedLoops></RelOp></QueryPlan></StmtSimple></Statements></Batch></BatchSequence></ShowPlanXML>`

const explained = `{"Plan": {"Node Type": "Sort", "Total Cost": 40, "Plan Rows": 9, "Actual Rows": 2, "Actual Loops": 1, "Sort Key": ["a", "b"], "Sort Space Type": "Disk",
"Plans": [{"Node Type": "Seq Scan", "Relation Name": "t", "Total Cost": 30, "Plan Rows": 3, "Actual Rows": 1, "Actual Loops": 2, "Filter": "(a > ?)", "Rows Removed by Filter": 5}]}}`

func checkPlans(b *tab) {
	steps := func(plan string) string {
		return b.eval(`await import("./assets/lib/plan.js").then(({readPlan, planTable}) =>
			readPlan(%s).flatMap(({root}) => planTable(root).rows.map((row) => Object.values(row).join(",") + ";")).join("")).catch((e) => e.message)`, quote(plan))
	}
	want(b.t, "showplan", steps(showplan), "0,Nested Loops (Inner Join),,10,5,,,No Join Predicate;1,Index Seek,dbo.t.ix,20,5,,Seek: a = [@a],;1,Key Lookup,dbo.t.pk,70,5,7,,;")
	want(b.t, "EXPLAIN", steps(explained), "0,Sort,,25,9,2,Sort Key: a, b,Spilled to disk;1,Seq Scan,t,75,6,2,Filter: (a > ?),;")
	want(b.t, "a plan that was cut", steps(showplan[:300]), "The XML is cut short or not well formed, so it cannot be drawn.")

	if shared := os.Getenv("TIDEMARK_SHARED"); shared != "" {
		files, _ := filepath.Glob(filepath.Join(shared, "mssql/samples/showplan/*")) // the pattern is valid
		want(b.t, "there are samples", len(files) > 0, true)
		for _, file := range files {
			plan, err := config.ReadText(file)
			must(b.t, err)
			got := steps(string(plan))
			want(b.t, fmt.Sprint("the steps of ", file), strings.Count(got, ";"), strings.Count(string(plan), "<RelOp "))
			want(b.t, fmt.Sprint("broken values in ", file), strings.Contains(got, "undefined") || strings.Contains(got, "NaN"), false)
		}
	}
}
