package showplan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/samples"
)

func describe(source string) string {
	p, err := Read(source)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d %.4f %.1f %s %s %t %s %s", p.Statements, p.Cost, p.EstimatedRows, p.QueryHash, p.PlanHash, p.Parallel, p.Warnings, p.MissingIndexes)
}

func planOf(statements string) string {
	return `<ShowPlanXML xmlns="http://schemas.microsoft.com/sqlserver/2004/07/showplan"><Statements>` + statements + `</Statements></ShowPlanXML>`
}

var batch = planOf(`<StmtSimple StatementSubTreeCost="0.5" QueryHash="0x01"/>
	<StmtSimple StatementSubTreeCost="2" StatementEstRows="1.5e+003" QueryHash="0xABC" QueryPlanHash="0xF000000000000001"><QueryPlan>
	<Warnings NoJoinPredicate="true" UnmatchedIndexes="false"><SpillToTempDb/><SpillToTempDb/></Warnings>
	<MissingIndexGroup Impact="90.5"><MissingIndex Database="[a]" Schema="[b]" Table="[c]">
		<ColumnGroup Usage="INEQUALITY"><Column Name="[e]"/></ColumnGroup><ColumnGroup Usage="EQUALITY"><Column Name="[d]"/></ColumnGroup>
	</MissingIndex></MissingIndexGroup><RelOp Parallel="1"><Const ConstValue="N'kept'"/></RelOp></QueryPlan></StmtSimple>`)

func TestABatchIsSummedUpByItsCostliestStatement(t *testing.T) {
	const want = "2 2.5000 1500.0 0x0000000000000ABC 0xF000000000000001 true [NoJoinPredicate SpillToTempDb] [[a].[b].[c] ([d], [e])]"
	if plan, _ := Read(batch); describe(batch) != want || plan.XML != batch || plan.MissingIndexes[0].Impact != 90.5 {
		t.Errorf("got %s of %+v", describe(batch), plan)
	}
	for _, broken := range []string{"", "<deadlock/>", batch[:len(batch)-5]} {
		if plan, err := Read(broken); err == nil || plan.XML != "" {
			t.Errorf("%q gave %+v", broken, plan)
		}
	}
}

func TestAPlanThatTouchesACredentialLosesItsConstants(t *testing.T) {
	for _, statement := range []string{
		`<StmtSimple StatementText="UPDATE users SET password = &apos;hunter2&apos;"><ScalarOperator ScalarString="[Expr1]=N'hunter2'"><Const ConstValue="N'hunter2'"/></ScalarOperator></StmtSimple>`,
		`<StmtSimple StatementText="SELECT 1 FROM users WHERE pwd = @1"><ColumnReference Column="pwd"/><ColumnReference Column="@1" ParameterCompiledValue="'hunter2'"/></StmtSimple>`,
		`<StmtSimple><ColumnReference ParameterRuntimeValue="'hunter2'" Column="@NewPassword"/></StmtSimple>`,
	} {
		if plan, err := Read(planOf(statement)); err != nil || strings.Contains(plan.XML, "hunter2") || describe(plan.XML) == "" {
			t.Errorf("got %s, %v", plan.XML, err)
		}
	}
}

func TestCapturedPlans(t *testing.T) {
	samples.Check(t, samples.In(t, "showplan"), map[string]string{
		"showplan/adaptive-join.sqlplan":                 "1 0.1112 10.0 0xC56B50FA99EA65C9 0x11AE515D7BC756A7 false [] []",
		"showplan/batch-mode.sqlplan":                    "1 160.4600 10000000.0 0x2A99915D9D6CEE3B 0x64B246EAE296FFD4 true [] []",
		"showplan/clustered-index-merge.sqlplan":         "1 0.0279 1.0 0xB11ECD2EB6B2A3CC 0x901DFE6A45D5AF42 false [] []",
		"showplan/columns-with-no-statistics.sqlplan":    "1 0.0275 181.0 0x16851AA57EC0985F 0xC6182A821B55A106 false [ColumnsWithNoStatistics] []",
		"showplan/columnstore-index-update.sqlplan":      "1 0.0313 2.0 0x92D5099C94211A22 0x4DC64DEEE93A2545 false [MemoryGrantWarning] []",
		"showplan/hash-spill-details.sqlplan":            "1 692.8490 16462400.0 0xBA69BDE3A966385E 0xE3B43236F9A42DAA true [HashSpillDetails SpillToTempDb] []",
		"showplan/index-insert.sqlplan":                  "1 0.0133 1.0 0xB111F1813270B6DD 0x56378AFFD955FE19 false [] []",
		"showplan/index-spool.sqlplan":                   "1 0.2918 180.0 0x53F19D21706E1B38 0x90A81638902CC7EA false [] []",
		"showplan/index-update.sqlplan":                  "1 265.4630 251.0 0x05FAF86CC88332E6 0x1387281EC30EE249 true [] [[StackOverflow].[dbo].[Posts] ([PostTypeId]) INCLUDE ([Id], [AcceptedAnswerId])]",
		"showplan/issue-39.sqlplan":                      "1 0.0069 1.0 0x9BEA186AE6E95E86 0xC79ED7BBB7BC4A7F false [NoJoinPredicate] []",
		"showplan/issue7.sqlplan":                        "38 366.2500 1.0 0xA24732910A3E904F 0x27640CA9EA3C1570 true [PlanAffectingConvert] []",
		"showplan/key-lookup.sqlplan":                    "1 4.6251 1416.9 0x909D870821DEEC60 0xF5F0579514DDDCB2 false [] []",
		"showplan/keyset-cursor.sqlplan":                 "13 0.0166 5.0 0x955E2E963F9137E3 0x5C22C5D5AD65D843 false [] []",
		"showplan/many-lines2.sqlplan":                   "42 0.0000 0.0   false [] []",
		"showplan/my-comment-score-distribution.sqlplan": "1 140.3840 6.4 0x568DA1F0716C9E7F 0xCD31430E3AE0C13A true [] [[StackOverflow.Exported].[dbo].[Comments] ([UserId]) INCLUDE ([Score])]",
		"showplan/rid-lookup.sqlplan":                    "1 0.0112 3.4 0xA6414DEA535A0893 0xB1B3F5EB17E15512 false [] []",
		"showplan/stmt-cond.sqlplan":                     "2 0.0000 0.0   false [] []",
		"showplan/stmt-use-db.sqlplan":                   "1 0.0000 0.0   false [] []",
		"showplan/table-valued-functon.sqlplan":          "1 0.0050 1.0 0x62101E751CC82E48 0x062FB3ECE5C0E8D1 false [PlanAffectingConvert] []",
		"showplan/unmatched-index.sqlplan":               "1 0.0147 1.6 0xFEF498F4FF6A4B94 0x3756ABF98A6031C6 false [UnmatchedIndexes] []",
	}, describe)
}

func FuzzRead(f *testing.F) {
	f.Add(batch)
	f.Fuzz(func(t *testing.T, source string) {
		if plan, err := Read(source); err == nil && describe(plan.XML) == "" {
			t.Errorf("%q is no longer a plan", plan.XML)
		}
	})
}
