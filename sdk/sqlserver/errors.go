package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// Error is an error that the server raised.
type Error struct {
	Number  int32
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (error %d)", strings.TrimSuffix(Mask(e.Message), "."), e.Number)
}

// ErrorNumber is the number of a server's error, such as 229, or 0.
func ErrorNumber(err error) int32 {
	if raised, ok := errors.AsType[*Error](err); ok {
		return raised.Number
	}
	return 0
}

// Denial is the server's error if a statement failed for want of a permission, and otherwise nil.
func Denial(err error) *Error {
	if raised, ok := errors.AsType[*Error](err); ok && slices.Contains(denied, raised.Number) {
		return raised
	}
	return nil
}

// raised picks the first of the errors that a server sent: the later ones only say that something failed.
func raised(err error) *Error {
	sent, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return nil
	}
	if len(sent.All) > 0 {
		sent = sent.All[0]
	}
	return &Error{Number: sent.Number, Message: sent.Message}
}

const (
	invalidObject      = 208
	cannotOpenDatabase = 4060
)

// The numbers of the errors that have a class of their own.
var (
	denied       = []int32{229, 230, 262, 297, 300, 371, 916, 8189, 15247}
	loginRefused = []int32{18452, 18456, 18470, 18486, 18487, 18488}
	blocked      = []int32{1205, 1222}
	unreadable   = []int32{976, 978} // a secondary replica that takes no such reads
	unavailable  = []int32{596, 922, 927, 942, 6005, 10928, 10929, 40197, 40501, 40613}
)

var (
	entraFault    = regexp.MustCompile(`Credential|AADSTS`)
	kerberosFault = regexp.MustCompile(`(?i)krb|kerberos|kdc|keytab`)
)

func (c *config) loginError(err error, database string) error {
	switch refusal := raised(err); {
	case errors.Is(err, context.Canceled):
		return err
	case refusal == nil && c.Parameters[fedAuth] != "" && entraFault.MatchString(err.Error()):
		return sdk.Errorf(sdk.Permission, "Microsoft Entra gave no token for %s: %w; check the URL's fedauth and user, and the secret", c.address(), err)
	case refusal == nil && c.Parameters[authenticator] != "" && kerberosFault.MatchString(err.Error()):
		return sdk.Errorf(sdk.Permission, "the Kerberos login to %s failed: %w; check the URL's krb5-configfile, and its password, krb5-keytabfile or krb5-credcachefile", c.address(), err)
	case refusal == nil:
		return sdk.Errorf(sdk.Unreachable, "cannot connect to %s: %w; %s", c.address(), err, remedy(err.Error()))
	case refusal.Number == cannotOpenDatabase:
		return sdk.Errorf(sdk.Permission, "%s refused the login: %w; check that %q is online, and grant CONNECT ANY DATABASE to %q", c.address(), refusal, database, c.User)
	case slices.Contains(loginRefused, refusal.Number):
		return sdk.Errorf(sdk.Permission, "%s refused the login: %w; check the user and its password", c.address(), refusal)
	case slices.Contains(unreadable, refusal.Number) && database != c.Database:
		return sdk.Errorf(sdk.NotApplicable, "%w", refusal)
	default:
		return sdk.Errorf(sdk.Unreachable, "%s refused the connection: %w; check the URL and the server's log", c.address(), refusal)
	}
}

// remedy goes by the text, since the driver flattens the errors of TLS.
func remedy(cause string) string {
	switch {
	case strings.Contains(cause, "negative serial number"):
		return "SQL Server's self-signed certificate can have one: give the server a proper certificate, or start Tidemark with GODEBUG=x509negativeserial=1"
	case strings.Contains(cause, "x509: certificate is valid for"), strings.Contains(cause, "x509: certificate is not valid for any names"),
		strings.Contains(cause, "x509: cannot validate certificate for"), strings.Contains(cause, "legacy Common Name"):
		return "connect by a name that the certificate has, or give that name with hostnameincertificate=NAME in the URL, " +
			"or trust exactly that certificate with servercertificate=FILE.pem, or any with trustservercertificate=true"
	case strings.Contains(cause, "x509:"):
		return "name the server's CA with certificate=FILE.pem in the URL, or trust exactly its certificate with servercertificate=FILE.pem, or accept any certificate with trustservercertificate=true"
	case strings.Contains(cause, "doesn't match the provided certificate"):
		return "if the server has a new certificate, as a self-signed one is after each restart, give that in servercertificate=FILE.pem"
	case strings.Contains(cause, "does not support encryption"):
		return "turn on TLS on the server, or allow plain text with encrypt=disable in the URL"
	case strings.Contains(cause, "no instance matching"):
		return `start the SQL Server Browser service, or give the port, as in host\instance,50123`
	}
	return "check the URL, and that the server is up and can be reached"
}

// queryError gives a class to an error that came from the driver or the server.
func (c *config) queryError(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		refusal = raised(err)
	}
	switch _, classed := errors.AsType[*schemas.Error](err); {
	case classed:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return sdk.Errorf(sdk.Timeout, "%w; look for blocking on the server, or raise the collector's timeout", ctx.Err())
	case ctx.Err() != nil:
		return ctx.Err()
	case refusal == nil:
		return sdk.Errorf(sdk.Unreachable, "the connection to %s was lost: %w", c.address(), err)
	case slices.Contains(denied, refusal.Number):
		return sdk.Errorf(sdk.Permission, "%w; grant that to %q", refusal, c.User)
	case slices.Contains(blocked, refusal.Number):
		return sdk.Errorf(sdk.Timeout, "%w; look for blocking on the server", refusal)
	case slices.Contains(unreadable, refusal.Number), slices.Contains(unavailable, refusal.Number):
		return sdk.Errorf(sdk.Unreachable, "%w; the next run tries again", refusal)
	}
	return sdk.Errorf(sdk.Data, "%w; check the collector's query", refusal)
}
