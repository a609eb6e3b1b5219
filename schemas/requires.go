package schemas

// Requires is what a server must have for a collector with a query to apply. The engine's driver checks it.
type Requires struct {
	Version        string   `yaml:"version" doc:"The oldest version that it runs on, such as 16 or 2019."`
	Role           string   `yaml:"role" fold:"true" doc:"primary or standby. Tested on every run."`
	Extension      string   `yaml:"extension" doc:"A PostgreSQL extension. Its schema is put on the search path."`
	OnlyOn         []string `yaml:"only_on" doc:"The only platforms that it runs on."`
	NotOn          []string `yaml:"not_on" doc:"Platforms that it does not run on."`
	Grants         []string `yaml:"grants" doc:"Roles or permissions that the login must have. Without one the run fails and names it."`
	OptionalGrants []string `yaml:"optional_grants" doc:"The same, but going without is no failure."`
}

// Variant is a query for some servers. It fits a server that meets all of its conditions.
type Variant struct {
	Version          string `yaml:"version" doc:"The oldest server version that it is for."`
	ExtensionVersion string `yaml:"extension_version" doc:"The oldest version of the required extension that it is for."`
	On               string `yaml:"on" fold:"true" doc:"The platform that it is for."`
	Query            string `yaml:"query" required:"true" doc:"The SQL that returns the rows."`
}
