package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/tidemark/tidemark/sdk"
)

const (
	period    = time.Minute
	maxAnswer = 16 << 20
)

var errInvalidArgument = errors.New("InvalidArgumentException")

// insights calls GetResourceMetrics for one instance. The AWS SDK finds the credentials and signs.
type insights struct {
	config               aws.Config
	client               aws.HTTPClient
	signer               *v4.Signer
	endpoint, resourceID string
}

func newInsights(config aws.Config, endpoint, resourceID string) *insights {
	client := config.HTTPClient // set where AWS_CA_BUNDLE is
	if client == nil {
		client = awshttp.NewBuildableClient()
	}
	return &insights{config: config, client: client, signer: v4.NewSigner(), endpoint: endpoint, resourceID: resourceID}
}

type metric struct{ Metric string }

type metricsRequest struct {
	ServiceType, Identifier             string
	MetricQueries                       []metric
	StartTime, EndTime, PeriodInSeconds int64
	NextToken                           string `json:",omitempty"`
}

type metricsResponse struct {
	MetricList []struct {
		Key        metric
		DataPoints []struct {
			Timestamp float64
			Value     *float64
		}
	}
	NextToken string
}

// figures is one minute's values, by metric. A missing one is nil.
type figures map[string]*float64

// read gives the figures of each minute from start to end.
func (i *insights) read(ctx context.Context, metrics []string, start, end time.Time) (map[time.Time]figures, error) {
	request := metricsRequest{
		ServiceType: "RDS", Identifier: i.resourceID,
		StartTime: start.Unix(), EndTime: end.Unix(), PeriodInSeconds: int64(period.Seconds()),
	}
	for _, name := range metrics {
		request.MetricQueries = append(request.MetricQueries, metric{name})
	}
	minutes := map[time.Time]figures{}
	for {
		var response metricsResponse
		if err := i.call(ctx, request, &response); err != nil {
			return nil, err
		}
		for _, series := range response.MetricList {
			for _, point := range series.DataPoints {
				at := time.Unix(int64(point.Timestamp), 0).UTC()
				if minutes[at] == nil {
					minutes[at] = figures{}
				}
				minutes[at][series.Key.Metric] = point.Value
			}
		}
		if request.NextToken = response.NextToken; request.NextToken == "" {
			return minutes, nil
		}
	}
}

func (i *insights) call(ctx context.Context, input metricsRequest, output *metricsResponse) error {
	request, err := i.sign(ctx, input)
	if err != nil {
		return err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return sdk.Errorf(sdk.Unreachable, "cannot reach Performance Insights: %w; check options.rds.region and the network", err)
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode != http.StatusOK {
		var f refusal
		_ = answer.Decode(&f) // the status alone still says something
		return f.classify(response.StatusCode)
	}
	if err := answer.Decode(output); err != nil {
		return sdk.Errorf(sdk.Data, "the answer is not from Performance Insights: %w; check options.rds.endpoint", err)
	}
	return nil
}

func (i *insights) sign(ctx context.Context, input metricsRequest) (*http.Request, error) {
	credentials, err := i.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, sdk.Errorf(sdk.Permission, "no AWS credentials: %w; set options.rds.profile or options.rds.instance_role, or list the AWS variables in the plugin's env", err)
	}
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, i.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "PerformanceInsightsv20180227.GetResourceMetrics")
	return request, i.signer.SignHTTP(ctx, credentials, request, fmt.Sprintf("%x", sha256.Sum256(body)), "pi", i.config.Region, time.Now())
}

// refusal is the body of an error from AWS.
type refusal struct {
	Type    string `json:"__type"`
	Message string
}

func (f refusal) classify(status int) error {
	code := f.Type[strings.LastIndex(f.Type, "#")+1:] // a namespace may come first
	// After a bad signature AWS quotes the request on further lines, session token included.
	message, _, _ := strings.Cut(f.Message, "\n")
	switch code {
	case errInvalidArgument.Error():
		return sdk.Errorf(sdk.Data, "%w: %s; check options.rds, and that Performance Insights is on for the instance", errInvalidArgument, message)
	case "NotAuthorizedException", "AccessDeniedException":
		return sdk.Errorf(sdk.Permission, "%s: %s; allow pi:GetResourceMetrics on the instance, and check options.rds.resource_id", code, message)
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		return sdk.Errorf(sdk.Permission, "%s: %s; check the AWS credentials and this machine's clock", code, message)
	}
	return sdk.Errorf(sdk.Unreachable, "Performance Insights gave status %d %s: %s; the next run asks again", status, code, message)
}
