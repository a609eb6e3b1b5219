package sqlserver

import (
	"strings"
	"testing"
)

func TestMaskHidesCredentials(t *testing.T) {
	for _, text := range []string{
		"CREATE LOGIN app WITH PASSWORD = N'hunter2', CHECK_POLICY = OFF",
		"ALTER LOGIN app WITH PASSWORD=0x0200hunter2 HASHED",
		"alter login app with password /* new */ =\n'it''s hunter2' old_password = 'hunter2'",
		"EXEC('CREATE LOGIN app WITH PASSWORD = ''hunter2''')",
		"CREATE CREDENTIAL c WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = 'hunter2'",
		"DECLARE @pwd nvarchar(50) = N'hunter2'",
		"DECLARE @x sysname = 'hunter2'; EXEC('CREATE LOGIN a WITH PASSWORD = ''' + @x + '''')",
		"DECLARE @x sysname = 'hunter2'; EXEC dbo.add_user @password = @x",
		"EXEC sp_addlinkedsrvlogin 'far', 'false', NULL, 'sa', 'hunter2'",
		"EXEC sys.sp_password NULL, 'hunter2'",
		"SELECT * FROM OPENROWSET('MSOLEDBSQL', 'far';'sa';'hunter2', 'SELECT 1')",
		"SELECT DecryptByPassPhrase('hunter2', v) FROM t",
		"Could not connect with Server=far;Uid=sa;Pwd=hunter2;",
		`{"password": "hunter2"}`,
		"xp_cmdshell 'sqlcmd -S far -U sa -P hunter2'",
		"BACKUP DATABASE d TO URL = 'https://a.example/b?sv=1&sig=hunter2'",
		"EXEC ('CREATE USER a IDENTIFIED BY ''hunter2''') AT far",
		"xp_cmdshell 'net use z: hunter2'",
		"fetching https://app:hunter2@a.example/b failed",
	} {
		if masked := Mask(text); strings.Contains(masked, "hunter2") || masked[:5] != text[:5] {
			t.Errorf("Mask(%q) = %q", text, masked)
		}
	}
}

func TestMaskLeavesOtherTextAlone(t *testing.T) {
	for _, text := range []string{
		"Login failed for user 'app'. Reason: Password did not match that for the login provided.",
		"(@p nvarchar(50))SELECT id FROM users WHERE password_hash = @p",
		"SELECT password_changed FROM users WHERE name = 'a'",
		"",
	} {
		if masked := Mask(text); masked != text {
			t.Errorf("Mask(%q) = %q", text, masked)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	text := strings.Repeat("SELECT o.id, o.placed, c.name FROM dbo.orders AS o JOIN dbo.customers AS c ON c.id = o.customer_id\n", 10)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Mask(text)
	}
}
