package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sync/semaphore"

	"github.com/catfs/catfs/internal/remote"
	"github.com/catfs/catfs/internal/s3/s3conf"
)

const (
	// maxRequests is how many one client has open at once.
	maxRequests   = 64
	defaultRegion = "us-east-1"
)

// bucketName is wider than AWS's rule for new buckets, which old ones and other servers need not keep.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,254}$`)

// clientKey tells clients apart. One that signs with vended keys serves every grant, so that they share connections.
type clientKey struct {
	settings s3conf.Settings
	isVended bool
}

// client is one way to S3.
type client struct {
	clientKey
	store  *Store
	server *remote.Server
	turns  chan struct{}
	// repeats bounds the listings that are polls, which so leave turns for readers and for the logs of tables.
	repeats *semaphore.Weighted

	mu       sync.Mutex
	api      *sdk.Client // nil until it is needed
	loadedAt time.Time
	regions  map[string]string // of the buckets that have said theirs
}

func (s *Store) clientOf(path, bucket string) (*client, error) {
	settings, isOwn := s.options.Config.Buckets[bucket]
	if !isOwn {
		settings = s.options.Config.Settings
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := clientKey{settings: settings}
	if _, g := s.grantOf(path, (*grant).hasKeys); g != nil {
		key = clientKey{g.over(settings), true}
	} else if _, g := s.grantOf(path, func(*grant) bool { return true }); g != nil {
		key.settings = g.over(settings)
	}
	if key.settings.Refusal != "" {
		return nil, fmt.Errorf("%s cannot be read, as %s: %w", path, key.settings.Refusal, errors.ErrUnsupported)
	}
	if s.clients[key] == nil {
		name := "S3"
		if endpoint := cmp.Or(key.settings.Endpoint, environmentsEndpoint()); endpoint != "" {
			name += " at " + shown(endpoint)
		}
		server := s.options.Server(name)
		server.PaceItself()
		s.clients[key] = &client{
			clientKey: key, store: s, server: server, turns: make(chan struct{}, maxRequests), repeats: semaphore.NewWeighted(maxRequests / 2), regions: map[string]string{},
		}
	}
	return s.clients[key], nil
}

// CloseIdle closes the connections that are not in use. A file that is open can still be read.
func (s *Store) CloseIdle() {
	s.mu.Lock()
	clients := slices.Collect(maps.Values(s.clients))
	s.mu.Unlock()
	for _, c := range clients {
		c.mu.Lock()
		if c.api != nil {
			c.closeIdle()
		}
		c.mu.Unlock()
	}
}

// closeIdle needs the lock, and an api.
func (c *client) closeIdle() { c.api.Options().HTTPClient.(*http.Client).CloseIdleConnections() }

func environmentsEndpoint() string {
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
}

// shown returns the part of an endpoint that cannot be a secret, which is also what tells two servers apart.
func shown(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" {
		return "an endpoint that is not a URL"
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

func isPlainURL(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == ""
}

var plainAWS = regexp.MustCompile(`^https://s3\.amazonaws\.com/?$`)

func isAWS(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	if endpoint == "" || err != nil {
		return endpoint == ""
	}
	_, is := s3conf.RegionOfAWS(strings.ToLower(parsed.Hostname()))
	return is
}

// load reads AWS's environment and files, unless that has been done.
func (c *client) load(ctx context.Context) (*sdk.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != nil {
		return c.api, nil
	}
	cfg, err := c.loadConfig(ctx)
	if err != nil {
		return nil, remote.Unavailablef("%s cannot be reached with these settings: %v", c.server.Name(), err)
	}
	c.loadedAt = time.Now()
	c.api = sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		if c.settings.Endpoint != "" {
			o.BaseEndpoint = &c.settings.Endpoint
		}
		if plainAWS.MatchString(aws.ToString(o.BaseEndpoint)) { // the SDK then finds each region's own
			o.BaseEndpoint = nil
		}
		o.UsePathStyle = *cmp.Or(c.settings.PathStyle, new(!isAWS(aws.ToString(o.BaseEndpoint))))
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // its own does not cover a reply's body
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// A redirect would take the session's token to another host.
		o.HTTPClient = &http.Client{
			Transport:     cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport(),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	})
	return c.api, nil
}

func (c *client) loadConfig(ctx context.Context) (aws.Config, error) {
	s := c.settings
	options := []func(*config.LoadOptions) error{
		config.WithLogger(logging.Nop{}), config.WithRegion(s.Region), config.WithDefaultRegion(defaultRegion), config.WithSharedConfigProfile(s.Profile),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConnsPerHost, t.MaxIdleConns, t.DisableCompression = maxRequests, 2*maxRequests, true
		})),
	}
	switch {
	case s.Anonymous || c.isVended:
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case s.AccessKey != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKey, s.SecretKey, s.SessionToken)))
	}
	if environment := environmentsEndpoint(); s.Endpoint == "" && environment != "" && !isPlainURL(environment) {
		return aws.Config{}, errors.New("AWS_ENDPOINT_URL is not a plain URL: write it as http://HOST:PORT or https://HOST, with no user")
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if _, isMissing := errors.AsType[config.SharedConfigProfileNotExistError](err); isMissing {
		err = fmt.Errorf("%w: add it to AWS's config or credentials file, or correct s3.profile or AWS_PROFILE", err)
	} else if err == nil && !regionName.MatchString(cfg.Region) {
		err = fmt.Errorf("%q is not a region: correct s3.region or AWS_REGION", cfg.Region)
	}
	// That is the environment's endpoint, or the one in AWS's config file.
	usual := cmp.Or(environmentsEndpoint(), aws.ToString(sdk.NewFromConfig(cfg).Options().BaseEndpoint))
	hasOwn := s.Anonymous || c.isVended || s.AccessKey != "" || s.Profile != ""
	if err == nil && !hasOwn && s.Endpoint != "" && usual != "" && shown(s.Endpoint) != shown(usual) && (!isAWS(s.Endpoint) || !isAWS(usual)) {
		err = fmt.Errorf("the catalog has no keys, and those of the environment are for %s: set its s3.access-key-id and s3.secret-access-key, or its s3.profile", shown(usual))
	}
	if err == nil && s.Role != "" {
		roles := sts.NewFromConfig(cfg, func(o *sts.Options) { o.BaseEndpoint = stsEndpoint(s.Endpoint, o.BaseEndpoint) })
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(roles, s.Role))
	}
	return cfg, err
}

// stsEndpoint returns where a role is assumed; nil is AWS. Any other server is its own STS, and the keys must go to no other.
func stsEndpoint(own string, usual *string) *string {
	named, environment := os.Getenv("AWS_ENDPOINT_URL_STS"), environmentsEndpoint()
	endpoint := cmp.Or(own, environment)
	switch {
	case endpoint == "", named != "" && (shown(endpoint) == shown(environment) || isAWS(endpoint) && isAWS(environment)):
		return usual
	case isAWS(endpoint):
		return nil
	}
	return &endpoint
}

// reload has the next request read the credentials anew, as their file may have been rewritten. It does nothing if that was done lately.
func (c *client) reload() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != nil && time.Since(c.loadedAt) > time.Second {
		c.closeIdle()
		c.api = nil
	}
}
