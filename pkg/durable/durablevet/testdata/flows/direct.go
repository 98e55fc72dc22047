package flows

import (
	"context"
	secret "crypto/rand"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	old "math/rand"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/durajet/durajet/pkg/durable"
)

func clocks(ctx *durable.Context) {
	began := time.Now()                                   // want `^time.Now reads the wall clock, which differs on replay: use ctx.Now$`
	_ = time.Since(began)                                 // want `time.Since .* use ctx.Now`
	_ = time.Until(began)                                 // want `time.Until .* use ctx.Now`
	time.Sleep(time.Second)                               // want `time.Sleep .* use ctx.Sleep`
	_ = time.After(time.Second)                           // want `time.After .* use ctx.After`
	_ = time.NewTimer(time.Second)                        // want `time.NewTimer .* use ctx.After`
	_ = time.NewTicker(time.Second)                       // want `time.NewTicker .* use ctx.After`
	_, _ = context.WithTimeout(context.Background(), 1e9) // want `context.WithTimeout .* use ctx.After`
	_ = ctx.Now().Local()                                 // want `time.Time.Local .* use UTC`
}

func chance(*durable.Context) {
	_ = rand.IntN(6)        // want `rand.IntN .* use ctx.Rand`
	_ = rand.N(time.Second) // want `rand.N .* use ctx.Rand`
	_ = old.Float64()       // want `rand.Float64 .* use ctx.Rand`
	_ = secret.Text()       // want `rand.Text .* an activity for a secret`
	_ = secret.Reader       // want `rand.Reader .* use ctx.Rand`
	_ = uuid.New()          // want `uuid.New .* use ctx.NewID`
	_ = uuid.NewString()    // want `uuid.NewString .* use ctx.NewID`
}

func concurrency(_ *durable.Context, numbers chan int, mu *sync.RWMutex, group *sync.WaitGroup) {
	go func() {}()      // want `a go statement .* use durable.Go`
	group.Go(func() {}) // want `sync.WaitGroup.Go .* use durable.Go`
	numbers <- 1        // want `sending on a channel .* durable.Go`
	_ = <-numbers       // want `receiving from a channel .* durable.Go`
	for range numbers { // want `ranging over a channel`
	}
	select { // want `a select statement .* use durable.First`
	case numbers <- 1:
	case <-numbers:
	case n := <-numbers:
		numbers <- n // want `sending on a channel`
	}
	mu.RLock()   // want `sync.RWMutex.RLock .* need no locks`
	group.Wait() // want `sync.WaitGroup.Wait .* use durable.All`
}

func world(_ *durable.Context, db *sql.DB, conn net.Conn, file *os.File) {
	_, _ = os.ReadFile("prices")      // want `os.ReadFile does I/O.* move it to an activity`
	_, _ = file.WriteString("")       // want `os.File.WriteString does I/O`
	_, _ = http.Get("")               // want `http.Get does I/O`
	_, _ = http.DefaultClient.Do(nil) // want `http.Client.Do does I/O`
	_, _ = conn.Write(nil)            // want `net.Conn.Write does I/O`
	_, _ = db.Exec("")                // want `sql.DB.Exec does I/O`
	_ = exec.Command("true").Run()    // want `exec.Cmd.Run does I/O`
	_ = os.Getenv("REGION")           // want `os.Getenv .* use durable.SideEffect`
	_ = os.Args                       // want `os.Args .* use durable.SideEffect`
	fmt.Println()                     // want `fmt.Println .* use ctx.Logger`
	fmt.Fprintln(os.Stderr)           // want `os.Stderr .* use ctx.Logger`
	slog.Info("")                     // want `slog.Info .* use ctx.Logger`
	println()                         // want `println .* use ctx.Logger`
	log.Fatal()                       // want `log.Fatal .* return an error`
}

type shop struct{}

type handle = *durable.Context

func (shop) method(_ int, _ handle) { time.Sleep(1) } // want `time.Sleep`

func closures() durable.Binding {
	_ = time.Now()
	return flow.Bind(func(ctx *durable.Context, _ string) (string, error) {
		defer func() { time.Sleep(1) }() // want `^time.Sleep`
		return durable.Go(ctx, func(*durable.Context) (string, error) {
			return time.Now().String(), nil // want `^time.Now`
		}).Await(ctx)
	})
}
