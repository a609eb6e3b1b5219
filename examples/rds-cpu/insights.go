package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/pi"
	"github.com/aws/aws-sdk-go-v2/service/pi/types"
	"github.com/aws/smithy-go"

	"github.com/tidemark/tidemark/sdk"
)

const period = time.Minute

var errInvalidArgument = errors.New("InvalidArgumentException")

// insights is Performance Insights for one instance.
type insights struct {
	client      *pi.Client
	credentials aws.CredentialsProvider
	resourceID  string
}

func newInsights(config aws.Config, endpoint, resourceID string) *insights {
	client := pi.NewFromConfig(config, func(o *pi.Options) {
		o.Retryer = retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Second) // a run's timeout measures silence
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return &insights{client: client, credentials: config.Credentials, resourceID: resourceID}
}

// figures is one minute's values, by metric. A missing one is nil.
type figures map[string]*float64

// read gives the figures of each minute from start to end.
func (i *insights) read(ctx context.Context, metrics []string, start, end time.Time) (map[time.Time]figures, error) {
	if _, err := i.credentials.Retrieve(ctx); err != nil {
		return nil, sdk.Errorf(sdk.Permission, "no AWS credentials: %w; set options.rds.profile or options.rds.instance_role, or list the AWS variables in the plugin's env", err)
	}
	input := &pi.GetResourceMetricsInput{
		ServiceType: types.ServiceTypeRds, Identifier: &i.resourceID, PeriodInSeconds: new(int32(period.Seconds())),
		StartTime: new(start.Truncate(time.Second)), EndTime: new(end.Truncate(time.Second)),
	}
	for _, name := range metrics {
		input.MetricQueries = append(input.MetricQueries, types.MetricQuery{Metric: &name})
	}
	minutes := map[time.Time]figures{}
	for pages := pi.NewGetResourceMetricsPaginator(i.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, series := range page.MetricList {
			for _, point := range series.DataPoints {
				at := aws.ToTime(point.Timestamp).UTC()
				if minutes[at] == nil {
					minutes[at] = figures{}
				}
				minutes[at][aws.ToString(series.Key.Metric)] = point.Value
			}
		}
	}
	return minutes, nil
}

func classify(err error) error {
	refusal, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return sdk.Errorf(sdk.Unreachable, "no answer from Performance Insights: %w; check options.rds.region and the network", err)
	}
	// After a bad signature AWS quotes the request on further lines, session token included.
	message, _, _ := strings.Cut(refusal.ErrorMessage(), "\n")
	switch code := refusal.ErrorCode(); code {
	case errInvalidArgument.Error():
		return sdk.Errorf(sdk.Data, "%w: %s; check options.rds, and that Performance Insights is on for the instance", errInvalidArgument, message)
	case "NotAuthorizedException", "AccessDeniedException":
		return sdk.Errorf(sdk.Permission, "%s: %s; allow pi:GetResourceMetrics on the instance, and check options.rds.resource_id", code, message)
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		return sdk.Errorf(sdk.Permission, "%s: %s; check the AWS credentials and this machine's clock", code, message)
	default:
		return sdk.Errorf(sdk.Unreachable, "Performance Insights answered %s: %s; the next run asks again", code, message)
	}
}
