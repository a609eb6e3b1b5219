package sqlserver

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/azuread"
	_ "github.com/microsoft/go-mssqldb/integratedauth/krb5" // for authenticator=krb5
	"github.com/microsoft/go-mssqldb/msdsn"
)

const fedAuth, authenticator = "fedauth", "authenticator"

// entraMethods lists the Microsoft Entra logins that need nobody at a keyboard.
var entraMethods = []string{
	azuread.ActiveDirectoryManagedIdentity, azuread.ActiveDirectoryMSI, azuread.ActiveDirectoryServicePrincipal, azuread.ActiveDirectoryApplication,
	azuread.ActiveDirectoryWorkloadIdentity, azuread.ActiveDirectoryDefault, azuread.ActiveDirectoryAzCli, azuread.ActiveDirectoryPassword,
	azuread.ActiveDirectoryServicePrincipalAccessToken,
}

// settleIdentity checks how the URL logs in. It contacts nobody.
func (c *config) settleIdentity() error {
	integrated := strings.ToLower(c.Parameters["integrated security"] + c.Parameters["trusted_connection"])
	if slices.Contains([]string{"true", "yes", "sspi"}, integrated) && runtime.GOOS != "windows" && c.Parameters[authenticator] == "" && !strings.Contains(c.User, `\`) {
		c.Parameters[authenticator] = "krb5" // as Microsoft's other drivers read it
	}
	method := strings.ReplaceAll(c.Parameters[fedAuth], " ", "")
	if method == "" || strings.EqualFold(method, "SqlPassword") {
		delete(c.Parameters, fedAuth)
		return nil
	}
	// The driver accepts any letter case, but then falls back on its default identity.
	i := slices.IndexFunc(entraMethods, func(known string) bool { return strings.EqualFold(known, method) })
	if i < 0 {
		return errors.New("the URL asks for a Microsoft Entra login that is unknown or needs a person; set fedauth to one of " + strings.Join(entraMethods, ", "))
	}
	c.Parameters[fedAuth] = entraMethods[i]
	if _, err := c.connector(c.Database); err != nil { // which names a missing setting, and no value
		return fmt.Errorf("the URL's Microsoft Entra login is incomplete: %w", err)
	}
	return nil
}

// connector logs in to a database in the way that the URL asks.
func (c *config) connector(database string) (*mssql.Connector, error) {
	if c.Parameters[fedAuth] != "" {
		return azuread.NewConnector(c.text(database))
	}
	settings := c.Config
	settings.TLSConfig, settings.Database = settings.TLSConfig.Clone(), database
	return mssql.NewConnectorConfig(settings), nil
}

// text spells the settings, Tidemark's defaults included, for package azuread, which takes nothing else.
func (c *config) text(database string) string {
	settings := maps.Clone(c.Parameters)
	maps.Copy(settings, map[string]string{
		msdsn.Database: database, msdsn.Password: c.Password, msdsn.AppName: c.AppName,
		msdsn.ConnectionTimeout: "0", msdsn.LogParam: "0", msdsn.DisableRetry: "true", msdsn.Timezone: "UTC",
	})
	text := odbcPrefix
	for name, value := range settings {
		text += name + "={" + strings.ReplaceAll(value, "}", "}}") + "};"
	}
	return text
}
