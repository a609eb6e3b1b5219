package main

import (
	"context"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/tidemark/tidemark/sdk"
)

// options is the `rds` part of a server's options.
type options struct {
	ResourceID   string `json:"resource_id"`
	Region       string `json:"region"`
	Profile      string `json:"profile"`
	InstanceRole bool   `json:"instance_role"`
	Endpoint     string `json:"endpoint"`
}

// The region becomes part of a host name.
var regionPattern = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// open gives a server its source, or none if it is not on RDS.
func open(ctx context.Context, server *sdk.Server) (any, error) {
	var all struct {
		RDS *options `json:"rds"`
	}
	if err := server.Options.Decode(&all); err != nil || all.RDS == nil {
		return nil, err
	}
	o := all.RDS
	if !strings.HasPrefix(o.ResourceID, "db-") {
		return nil, sdk.Errorf(sdk.Data, "options.rds.resource_id is %q; give the instance's DbiResourceId, which starts with db-", o.ResourceID)
	}
	endpoint, err := o.endpoint()
	if err != nil {
		return nil, err
	}
	// Left alone, the AWS SDK asks the instance metadata service whenever it finds no other credentials.
	metadata := imds.ClientDisabled
	if o.InstanceRole {
		metadata = imds.ClientDefaultEnableState
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(o.Region), config.WithSharedConfigProfile(o.Profile), config.WithEC2IMDSClientEnableState(metadata))
	if err != nil {
		return nil, sdk.Errorf(sdk.Data, "the AWS configuration: %w; correct it, or options.rds.profile", err)
	}
	return newInsights(cfg, endpoint, o.ResourceID), nil
}

func (o *options) endpoint() (string, error) {
	switch {
	case !regionPattern.MatchString(o.Region):
		return "", sdk.Errorf(sdk.Data, "options.rds.region is %q; give the instance's region, such as eu-west-1", o.Region)
	case o.Endpoint == "":
		return "", nil // the AWS SDK knows each region's
	}
	// A request may carry a session token.
	u, err := url.Parse(o.Endpoint)
	if err == nil && (u.Scheme == "https" || u.Scheme == "http" && net.ParseIP(u.Hostname()).IsLoopback()) {
		return o.Endpoint, nil
	}
	return "", sdk.Errorf(sdk.Data, "options.rds.endpoint is no https:// URL; correct it, or leave it out")
}
