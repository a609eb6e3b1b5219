package sdk_test

import (
	"strings"
	"testing"

	"github.com/tidemark/tidemark/sdk"
)

func TestFanOutChoosesDatabases(t *testing.T) {
	all := []string{"a[1]", "app", "tenant_1", "tenant_1_test", "tenant_2"}
	for _, c := range []struct{ server, collector, want string }{
		{``, ``, "a[1] app tenant_1 tenant_1_test tenant_2"},
		{`{"databases": ["tenant_*", "tenant_1", "misspelt"]}`, ``, "misspelt tenant_1 tenant_1_test tenant_2"},
		{`{"databases": ["tenant_*"]}`, `{"exclude_databases": ["*_test", "tenant"]}`, "tenant_1 tenant_2"},
		{`{"exclude_databases": ["*"]}`, `{"exclude_databases": ["t*_1*", "a[1]"]}`, "app tenant_2"},
		{`{"databases": ["ap*pp"]}`, ``, ""},
	} {
		probe := sdk.Probe{Server: &sdk.Server{Options: sdk.Options(c.server)}, Options: sdk.Options(c.collector)}
		if plan, err := probe.FanOut(all); err != nil || strings.Join(plan.Databases, " ") != c.want {
			t.Errorf("%+v: got %q, %v", c, plan.Databases, err)
		}
	}
}
