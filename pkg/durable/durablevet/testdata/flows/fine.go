package flows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

var (
	flow = durable.NewOrchestration[string, string]("flow")
	step = durable.NewActivity[string, string]("step")
)

func pure(ctx *durable.Context, err error) error {
	text, _ := json.Marshal(map[string]int{})
	fmt.Fprintf(new(strings.Builder), "%s", fmt.Sprintf("%s", text))
	_ = regexp.MustCompile("a+").FindString(http.StatusText(200) + net.ParseIP("::1").String())
	_ = ctx.Now().Add(time.Hour).After(time.Unix(0, 0).UTC())
	_ = ctx.Rand().IntN(6) + rand.New(rand.NewPCG(1, 2)).IntN(6)
	_ = uuid.NewSHA1(uuid.MustParse(ctx.NewID()), nil).String()
	_, _ = time.LoadLocation("Asia/Tokyo")
	ctx.Logger().With("a", 1).Info("fine", slog.Int("b", 2))
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, os.ErrNotExist) || os.IsTimeout(err) {
		return errors.New(err.Error())
	}
	return fmt.Errorf("%w", errors.Join(err, context.Canceled))
}

func neverReplayed(ctx *durable.Context) {
	_ = durable.SideEffect(ctx, func() string { return os.Getenv("REGION") })
	_ = durable.SideEffect[time.Time](ctx, time.Now)
	region := func() string { return os.Getenv("REGION") }
	_ = durable.SideEffect(ctx, region)

	policy := retry.Policy{Handle: func(error) bool { return time.Now().Hour() < 17 }}
	policy.Handle = func(error) bool { return rand.IntN(2) == 0 }
	_, _ = step.WithRetry(policy).Call(ctx, "")
	_ = step.Bind(activity)

	durable.NewQuery[int, time.Time]("now").Handle(ctx, func(int) (time.Time, error) { return time.Now(), nil })
	durable.NewUpdate[int, int]("set").Handle(ctx,
		func(int) error { return errors.New(os.Getenv("CLOSED")) },
		func(*durable.Context, int) (int, error) { return rand.Int(), nil }, // want `rand.Int`
	)
}

func activity(ctx context.Context, url string) (string, error) {
	<-ctx.Done()
	_, err := http.Get(url)
	return time.Now().String(), err
}

func silenced(*durable.Context) {
	_ = time.Now() //durajet:ignore for a metric
	_ = time.Now() // want `time.Now`
	//durajet:ignore for a metric,
	// as this comment goes on to say
	_ = time.Now()
	_ = time.Now() // want `time.Now`
	ping(1)        //durajet:ignore a call is silenced like anything else
	step.Local()   //durajet:ignore so is a copy
	_ = time.Now() //durajet:ignore // want `needs a reason` `time.Now`
	measure()
}

// measure feeds a metric.
//
//durajet:ignore the orchestration never sees the result
func measure() {
	began := time.Now()
	_ = time.Since(began)
}
