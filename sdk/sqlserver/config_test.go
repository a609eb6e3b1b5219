package sqlserver

import (
	"reflect"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"
)

func TestConnectionStrings(t *testing.T) {
	type parsed struct{ address, instance, user, password, database string }
	for text, want := range map[string]parsed{
		"sqlserver://sa@db1":                                           {"db1:1433", "", "sa", "", ""},
		"SQLServer://sa:ab;c}d=e@db1:1500?database=a;b":                {"db1:1500", "", "sa", "ab;c}d=e", "a;b"},
		"sqlserver://sa:12/3@x?#%@db1/SALES":                           {`db1\SALES`, "SALES", "sa", "12/3@x?#%", ""},
		"sqlserver://sa:a%40b@[::1]:1500":                              {"[::1]:1500", "", "sa", "a@b", ""},
		`sqlserver://CORP\me@db1\SALES,50123?database=app`:             {"db1:50123", "SALES", `CORP\me`, "", "app"},
		"sqlserver://db1?user+id=me@db1&password=x":                    {"db1:1433", "", "me@db1", "x", ""},
		`server=db1\SALES,50123;user id=sa;password=ab;c}d=e`:          {"db1:50123", "SALES", "sa", "ab;c}d=e", ""},
		`Data Source=tcp:db1,1500;PWD=a"b;c}d=e;UID=sa;Database=app;`:  {"db1:1500", "", "sa", `a"b;c}d=e`, "app"},
		`server=db1;password="a;user id=b";user id=sa`:                 {"db1:1433", "", "sa", "a;user id=b", ""},
		"odbc:server=db1;port=1500;user id=sa;password={ab;c}}d=e}":    {"db1:1500", "", "sa", "ab;c}d=e", ""},
		"server=db1;user id=sa;password=x;Persist Security Info=False": {"db1:1433", "", "sa", "x", ""},
	} {
		c, err := parseConfig(text, "")
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := (parsed{c.address(), c.Instance, c.User, c.Password, c.Database}); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestTLSIsRequiredAndVerifiedExceptOnLoopbackOrByChoice(t *testing.T) {
	for text, want := range map[string]string{
		"sqlserver://sa@db1":                                 "verified",
		"sqlserver://sa:x?encrypt@db1?database=a":            "verified",
		"server=db1;user id=sa":                              "verified",
		"odbc:server=db1":                                    "verified",
		"server=localhost;failoverpartner=db2":               "verified",
		"sqlserver://sa@localhost.example":                   "verified",
		"sqlserver://sa@db1?TrustServerCertificate=true":     "encrypted",
		"server=db1;Trust Server Certificate=yes":            "encrypted",
		"sqlserver://sa@db1?encrypt=disable":                 "optional",
		"sqlserver://sa@localhost":                           "optional",
		"sqlserver://sa@[::1]:1433":                          "optional",
		`server=.\SQLEXPRESS`:                                "optional",
		"sqlserver://sa@127.0.0.1?encrypt=true&timezone=UTC": "verified",
	} {
		c, err := parseConfig(text, "")
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got := "optional"
		if c.Encryption == msdsn.EncryptionRequired {
			got = map[bool]string{true: "encrypted", false: "verified"}[c.TLSConfig.InsecureSkipVerify]
		}
		if got != want {
			t.Errorf("%s: TLS is %s, want %s", text, got, want)
		}
	}
}

func TestBadConnectionStringsShowNoPassword(t *testing.T) {
	for text, says := range map[string]string{
		"sqlserver://sa:hunter2@db1:port":                                         "does not parse",
		"sqlserver://sa:hunter2":                                                  "does not parse",
		"sqlserver://sa:hunter2@":                                                 "no valid server",
		"user id=sa;password=hunter2":                                             "no valid server",
		"server=db1 user id=sa password=hunter2":                                  "no valid server",
		`server=db1\SALES password=hunter2`:                                       "no valid server",
		"server=db1;password=x;port=hunter2":                                      "invalid tcp port",
		"server=db1;encrypt=hunter2":                                              "invalid encrypt",
		"odbc:server=db1;password={x}hunter2":                                     "does not parse",
		"server=db1;certificate=hunter2.pem":                                      "certificate that cannot be read",
		"server=db1;change password=hunter2":                                      "changes nothing",
		"server=db1;Authentication=Active Directory Interactive;password=hunter2": "needs a person",
		"server=db1;fedauth=hunter2":                                              "unknown",
		"server=db1;fedauth=ActiveDirectoryPassword;password=hunter2":             "applicationclientid",
		"server=db1;fedauth=ActiveDirectoryServicePrincipal;user id=hunter2":      "'password' parameter",
	} {
		if _, err := parseConfig(text, ""); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %q", text, err, says)
		}
	}
}

func TestAnEntraLoginKeepsEverySettingAndDefault(t *testing.T) {
	for text, method := range map[string]string{
		"sqlserver://app@tenant@shop.example:1500?database=a&fedauth=activedirectoryserviceprincipal&connection+timeout=5": "ActiveDirectoryServicePrincipal",
		`Server=tcp:shop.example\X,1433;Initial Catalog=a;Authentication="Active Directory Managed Identity";Log=63`:       "ActiveDirectoryManagedIdentity",
	} {
		c, err := parseConfig(text, "ab;c}d=e")
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got, err := msdsn.Parse(c.text("b};x"))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got.Parameters[fedAuth] != method || got.Parameters[msdsn.Password] != "ab;c}d=e" || got.Encryption != msdsn.EncryptionRequired || got.TLSConfig.InsecureSkipVerify {
			t.Errorf("%s: got %v", text, got.Parameters)
		}
		want := c.Config
		want.Database, want.Parameters, want.TLSConfig, want.ActivityID = "b};x", got.Parameters, got.TLSConfig, got.ActivityID
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func FuzzPasswordInAURL(f *testing.F) {
	for _, seed := range []string{"ab;c}d=e", "a@b/c?d#e", "1234/x", " \\,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		_, _ = parseConfig(password, "")
		if unescape(password) != password || inQueryPattern.MatchString(password) {
			t.Skip("it reads as escaped, or as a setting")
		}
		c, err := parseConfig("sqlserver://sa:"+password+"@db1", "")
		if err != nil || c.Password != password || c.Host != "db1" || c.Encryption != msdsn.EncryptionRequired {
			t.Errorf("got %+v, %v", c, err)
		}
	})
}
