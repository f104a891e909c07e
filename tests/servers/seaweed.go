package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// What Seaweed has from the start: two users who may do anything, and the bucket of its REST catalog.
const (
	AccessKey      = "CATFSKEY"
	SecretKey      = Password
	OtherAccessKey = "OTHERKEY"
	OtherSecretKey = "0ther-s3cret"
	Region         = "us-east-1"
	TableBucket    = "warehouse"
)

// URL returns Seaweed's S3 endpoint.
func (s *Server) URL() string { return "http://" + s.Address() }

// RESTAddress returns the host and port of Seaweed's Iceberg REST catalog.
func (s *Server) RESTAddress() string {
	port, _ := os.ReadFile(filepath.Join(s.Dir, "rest-port"))
	return "127.0.0.1:" + string(bytes.TrimSpace(port))
}

// S3 returns a client of Seaweed, which takes nothing from the environment.
func (s *Server) S3() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: aws.String(s.URL()),
		UsePathStyle: true,
		Region:       Region,
		Credentials:  credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
}

// removeSockets removes those that Seaweed makes in /tmp, whatever it is told.
func (s *Server) removeSockets() {
	ports, _ := os.ReadFile(filepath.Join(s.Dir, "ports"))
	for port := range strings.FieldsSeq(string(ports)) {
		sockets, _ := filepath.Glob("/tmp/seaweedfs-*-grpc-" + port + ".sock")
		for _, socket := range sockets {
			_ = os.Remove(socket)
		}
	}
}

// Bucket is a test's own way into a bucket. Whatever fails there ends the test.
type Bucket struct {
	Name   string
	Client *s3.Client
	t      testing.TB
}

var buckets atomic.Int64

// NewBucket makes an empty bucket with a name of its own.
func (s *Server) NewBucket(t testing.TB) *Bucket {
	t.Helper()
	return s.NamedBucket(t, fmt.Sprintf("bucket-%d", buckets.Add(1)))
}

// NamedBucket makes an empty bucket.
func (s *Server) NamedBucket(t testing.TB, name string) *Bucket {
	t.Helper()
	b := &Bucket{Name: name, Client: s.S3(), t: t}
	_, err := b.Client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	b.must(err)
	return b
}

func (b *Bucket) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("s3://%s: %v", b.Name, err)
	}
}

// Location returns the s3:// URL of a key.
func (b *Bucket) Location(key string) string {
	return strings.TrimSuffix("s3://"+b.Name+"/"+key, "/")
}

// Put makes or replaces an object.
func (b *Bucket) Put(key string, content []byte) {
	b.t.Helper()
	b.PutAll(map[string][]byte{key: content})
}

// PutAll puts objects, several at a time and in no order.
func (b *Bucket) PutAll(contents map[string][]byte) {
	b.t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for key, content := range contents {
		group.Go(func() error {
			_, err := b.Client.PutObject(context.Background(), &s3.PutObjectInput{Bucket: &b.Name, Key: &key, Body: bytes.NewReader(content)})
			return err
		})
	}
	b.must(group.Wait())
}

// Delete removes objects.
func (b *Bucket) Delete(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		_, err := b.Client.DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: &b.Name, Key: &key})
		b.must(err)
	}
}

// Keys returns those that start with a prefix.
func (b *Bucket) Keys(prefix string) (keys []string) {
	b.t.Helper()
	pages := s3.NewListObjectsV2Paginator(b.Client, &s3.ListObjectsV2Input{Bucket: &b.Name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		b.must(err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}
