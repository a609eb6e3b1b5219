package sqltext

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
		"ALTER ROLE app PASSWORD 'hunter2' VALID UNTIL 'infinity'",
		`create user app encrypted password/* new */E'it\'s hunter2'`,
		"CREATE ROLE app PASSWORD $x$hunter2$x$",
		"ALTER ROLE app PASSWORD U&'hunter2'",
		"ALTER USER app WITH PASSWORD hunter2",
		`ALTER USER app WITH PASSWORD "hunter2"`,
		"DO $$ BEGIN EXECUTE format('GRANT x TO y; %s PASSWORD %L', r, 'hunter2'); END $$",
		"-- it's new\nDO $$ DECLARE p text := 'hunter2'; BEGIN EXECUTE 'ALTER ROLE a PASSWORD ' || quote_literal(p); END $$",
		"CREATE USER MAPPING FOR app SERVER far OPTIONS (user 'a', password 'hunter2')",
		`ALTER SERVER s3 OPTIONS (SET "secret_access_key" 'hunter2')`,
		"CREATE SUBSCRIPTION s CONNECTION 'host=far password = ''a hunter2''' PUBLICATION p",
		"SELECT dblink_connect('postgresql://a@b:hunter2@far/db')",
		"SELECT dblink_connect($$host=far sslpassword=hunter2$$)",
		"SELECT * FROM dblink('postgres://far/db?password=hunter2', 'SELECT 1')",
		"ALTER SYSTEM SET primary_conninfo = 'user=a password=$1hunter2'",
		"ALTER DATABASE d SET app.jwt_secret TO 'hunter2'",
		"SELECT set_config('app.key', 'hunter2', false)",
		"SELECT pgp_sym_encrypt(v, 'hunter2') FROM t",
		"UPDATE users SET hash = crypt('hunter2', gen_salt('bf'))",
		"INSERT INTO users (password, name) VALUES ('hunter2', 'a')",
		"SELECT add_user(password => 'hunter2')",
		"SELECT 1 FROM a, b WHERE a.token = b.token /* password=hunter2 */",
		"COPY t FROM PROGRAM 'curl -u app:hunter2 https://a.example'",
		"connecting to redis://:hunter2@far",
	} {
		if masked := Mask(text); strings.Contains(masked, "hunter2") || masked[:3] != text[:3] {
			t.Errorf("Mask(%q) = %q", text, masked)
		}
	}
}

func TestMaskLeavesOtherTextAlone(t *testing.T) {
	for _, text := range []string{
		"Login failed for user 'app'. Reason: Password did not match that for the login provided.",
		"(@p nvarchar(50))SELECT id FROM users WHERE password_hash = @p",
		"SELECT password_changed FROM users WHERE name = 'a'",
		"UPDATE users SET password = $1, name = $2 WHERE token = $3",
		"INSERT INTO users (name, password) VALUES ($1, $2)",
		"SELECT 1 FROM a JOIN b ON a.token = b.token WHERE a.id = 7",
		`password authentication failed for user "app"`,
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

func TestMaskSetting(t *testing.T) {
	for _, c := range [][3]string{
		{"primary_conninfo", `user=a password='it\'s hunter2' host=far`, "user=a password=*** host=far"},
		{"primary_conninfo", `password = a\ hunter2 sslpassword=hunter2 port=1`, "password=*** sslpassword=*** port=1"},
		{"primary_conninfo", "password='a hunter2 host=far", "password=***"},
		{"primary_conninfo", "postgres://a:hunter2@far/db", "postgres://a:***@far/db"},
		{"archive_command", "AWS_SECRET_ACCESS_KEY=hunter2 wal-g wal-push %p", "AWS_SECRET_ACCESS_KEY=***"},
		{"archive_command", "sshpass -p hunter2 scp %p far:", "sshpass ***"},
		{"archive_command", "pgbackrest --repo1-cipher-pass=hunter2 archive-push %p", "pgbackrest --repo1-cipher-pass=***"},
		{"archive_command", "gpg --passphrase hunter2 -c %p", "gpg --passphrase ***"},
		{"restore_command", "openssl enc -d -k hunter2 -in %f", "openssl enc -d -k***"},
		{"archive_command", "test ! -f /wal/%f && cp -p %p /wal/%f", "test ! -f /wal/%f && cp -p %p /wal/%f"},
		{"ssl_passphrase_command", "echo hunter2", "***"},
		{"app.jwt_secret", "hunter2", "***"},
		{"ssl_passphrase_command", "", ""},
		{"password_encryption", "scram-sha-256", "scram-sha-256"},
		{"ssl_key_file", "server.key", "server.key"},
	} {
		if got := MaskSetting(c[0], c[1]); got != c[2] {
			t.Errorf("MaskSetting(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		`UPDATE t1 SET a = 'it''s', b = -1.5, c = $1 WHERE "Id 2" = 0x1F`: `UPDATE t1 SET a = ?, b = -?, c = $1 WHERE "Id 2" = ?`,
		`SELECT E'a\'b', $x$ $$ ' $x$ /* a /* b */ c */ FROM t -- d`:      "SELECT ?, ? FROM t",
		`SELECT 'a\' secret', 2`:                "SELECT ?",
		"SELECT 'cut sho":                       "SELECT ?",
		"UPDATE u SET password = 'a' WHERE b=1": "UPDATE u SET password = ? WHERE b=?",
		"ALTER ROLE a PASSWORD hunter2":         "ALTER ROLE a PASSWORD ***",
	} {
		if got := Redact(sql, PostgreSQL); got != want {
			t.Errorf("Redact(%q) = %q, want %q", sql, got, want)
		}
	}
	if got := Redact(`SELECT [it's], 'c:\', 1`, TSQL); got != "SELECT [it's], ?, ?" {
		t.Errorf("T-SQL: got %q", got)
	}
}

// Whatever surrounds a credential, and whatever it holds, it is hidden.
func FuzzMask(f *testing.F) {
	f.Add("SELECT a.token = $1 /* it's */", `a'b\`, "; -- x")
	f.Add("(@p int)", "\xff$$", "://a:b@")
	f.Fuzz(func(t *testing.T, before, secret, after string) {
		if strings.Contains(before+after, "hunter2") {
			t.Skip()
		}
		literal := "'" + strings.ReplaceAll(secret, "'", "''") + "hunter2'"
		for _, got := range []string{
			Mask(before + " ALTER ROLE a PASSWORD " + literal + after),
			Mask(before + " dblink('host=a password=" + literal[1:] + after),
			MaskSetting("primary_conninfo", "password='"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(secret)+"hunter2' "+after),
			Redact("SELECT "+literal+after, PostgreSQL),
			Redact("SELECT "+literal+after, TSQL),
		} {
			if strings.Contains(got, "hunter2") {
				t.Errorf("the secret shows in %q", got)
			}
		}
	})
}
