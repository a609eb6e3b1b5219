package sqlserver

import "testing"

func TestADefinitionHasALineForEachPartAndNoCredential(t *testing.T) {
	got := definitionOf([]definitionPart{
		{Part: columnPart, PartName: "a]b", Item: "varbinary", MaxLength: -1, Detail: " NULL"},
		{Part: columnPart, PartName: "password", Item: "nchar", MaxLength: 16, Detail: " NOT NULL DEFAULT (N'hunter2')"},
		{Part: columnPart, PartName: "price", Item: "decimal", Digits: 18, Scale: 2, Detail: " NOT NULL DEFAULT ((0))"},
		{Part: indexPart, PartName: "ix", Item: "[price] DESC", Detail: "UNIQUE NONCLUSTERED"},
		{Part: indexPart, PartName: "ix", Item: "INCLUDE [a]]b]", Detail: "UNIQUE NONCLUSTERED"},
		{Part: foreignKeyPart, PartName: "fk", Item: "[price] = [amount]", Detail: "REFERENCES [dbo].[prices]"},
		{Part: checkPart, PartName: "ck", Detail: "([password]='hunter2')"},
		{Part: checkPart, PartName: "positive", Detail: "([price]>(0))"},
		{Part: checkPart + 1, Detail: "\nCREATE VIEW v AS SELECT 1 AS n"},
	})
	const want = `COLUMN [a]]b] varbinary(max) NULL
COLUMN [password] nchar(8) NOT NULL DEFAULT ***
COLUMN [price] decimal(18,2) NOT NULL DEFAULT ((0))
INDEX [ix] ([price] DESC, INCLUDE [a]]b]) UNIQUE NONCLUSTERED
FOREIGN KEY [fk] ([price] = [amount]) REFERENCES [dbo].[prices]
CHECK [ck] ([password]=***
CHECK [positive] ([price]>(0))
CREATE VIEW v AS SELECT 1 AS n`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
