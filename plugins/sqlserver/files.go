package sqlserver

import (
	"cmp"
	"embed"
	"io/fs"
	"strings"

	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed *.yaml
var files embed.FS

// dirtyReads keeps a catalog query from waiting behind DDL.
const dirtyReads = "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;\n"

// fileCollectors loads the collector files here. One named *.server.yaml fans out on Azure SQL Database alone,
// and *.system.yaml over the system databases too. A column named *_text holds captured SQL, which is masked.
func fileCollectors() (collectors []sdk.Collector) {
	names, _ := fs.Glob(files, "*.yaml") // the pattern is valid
	for _, name := range names {
		engine := Engine
		engine.FromFile = func(d sdk.Declaration) sdk.Collector {
			tailoring := mssql.Tailoring{ServerWide: strings.HasSuffix(name, ".server.yaml"), SystemDatabases: strings.HasSuffix(name, ".system.yaml")}
			for _, column := range d.Columns {
				if strings.HasSuffix(column.Name, "_text") {
					tailoring.Masked = append(tailoring.Masked, column.Name)
				}
			}
			d.Requires.Version, d.Query = cmp.Or(d.Requires.Version, oldest), dirtyReads+d.Query
			for i := range d.Variants {
				if v := &d.Variants[i]; v.Query != "" {
					v.Query = dirtyReads + v.Query
				}
			}
			return tailoring.Collector(d)
		}
		content, _ := files.ReadFile(name) // it is embedded
		collectors = append(collectors, engine.LoadFile(name, content))
	}
	return collectors
}
