package examples

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Crawl fetches pages side by side. All its instances share a limit and a breaker for each host.
var Crawl = durable.NewOrchestration[CrawlInput, int]("crawl")

// FetchPage stands in for an HTTP request.
var FetchPage = durable.NewActivity[Page, struct{}]("fetch-page").
	WithKey(func(page Page) string { return page.Host }).
	WithLimit(durable.Limit{AtOnce: 3, PerSecond: 10}).
	WithBreaker(durable.Breaker{Cooldown: 2 * time.Second}).
	WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 5, AttemptTimeout: 30 * time.Second, Timeout: time.Hour})

// CrawlInput lists the pages, and says for how long their hosts are down.
type CrawlInput struct {
	URLs    []string         `json:"urls"`
	DownFor durable.Duration `json:"downFor,omitzero"`
}

// Validate implements durable.Validator.
func (in CrawlInput) Validate() error {
	_, err := in.pages(time.Time{})
	return errors.Join(err, notNegative("downFor", in.DownFor))
}

// Page is a page, and when its host is back.
type Page struct {
	Host string    `json:"host"`
	Path string    `json:"path"`
	UpAt time.Time `json:"upAt,omitzero"`
}

func (in CrawlInput) pages(now time.Time) ([]Page, error) {
	pages := make([]Page, len(in.URLs))
	for i, text := range in.URLs {
		address, err := url.Parse(text)
		if err != nil || address.Host == "" {
			return nil, fmt.Errorf(`"urls" has %q, which is no URL with a host`, text)
		}
		if pages[i] = (Page{Host: address.Host, Path: address.Path}); in.DownFor > 0 {
			pages[i].UpAt = now.Add(time.Duration(in.DownFor))
		}
	}
	return pages, nil
}

func crawl(ctx *durable.Context, in CrawlInput) (int, error) {
	pages, err := in.pages(ctx.Now())
	if err != nil {
		return 0, err
	}
	fetches := make([]*durable.Future[struct{}], len(pages))
	for i, page := range pages {
		fetches[i] = FetchPage.Start(ctx, page)
	}
	fetched, err := durable.All(ctx, fetches...)
	return len(fetched), err
}

func fetchPage(_ context.Context, page Page) (struct{}, error) {
	if time.Now().Before(page.UpAt) {
		return struct{}{}, fmt.Errorf("%s: %w", page.Host, ErrUnavailable)
	}
	return struct{}{}, nil
}
