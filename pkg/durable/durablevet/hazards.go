package durablevet

import (
	"go/types"
	"regexp"
)

// hazard is a kind of thing that orchestration code must not do.
type hazard int

// The hazards, the most telling first.
const (
	harmless hazard = iota
	inputOutput
	sleeping
	timing
	newID
	randomness
	clock
	environment
	// The rest count in the author's own modules alone: libraries use them in ways that no caller can see.
	goroutine
	selecting
	channel
	locking
	mapOrder
	hostZone
	printing
	exiting
)

func (h hazard) countsInLibraries() bool { return h < goroutine }

var advice = map[hazard]string{
	inputOutput: "does I/O, which every replay would repeat: move it to an activity",
	sleeping:    "holds up the orchestrator and is lost in a crash: use ctx.Sleep",
	timing:      "starts a timer that the history does not record: use ctx.After or ctx.At",
	newID:       "gives another id on replay: use ctx.NewID",
	randomness:  "gives other numbers on replay: use ctx.Rand, or an activity for a secret",
	clock:       "reads the wall clock, which differs on replay: use ctx.Now",
	environment: "depends on the process, and another may replay it: use durable.SideEffect",
	goroutine:   "runs code in an order that replay cannot repeat: use durable.Go",
	selecting:   "picks a case that replay cannot repeat: use durable.First",
	channel:     "waits where the engine cannot see it: use a future of durable.Go, or a durable.Event",
	locking:     "waits where the engine cannot see it: use durable.All to wait for branches, which need no locks",
	mapOrder:    "has another order on replay: use slices.Sorted(maps.Keys(m))",
	hostZone:    "depends on the host's time zone: use UTC, or time.LoadLocation",
	printing:    "prints again on every replay: use ctx.Logger",
	exiting:     "ends the orchestrator and all that it runs: return an error",
}

// rule gives a hazard to the functions and variables whose names match, as nameOf spells them.
type rule struct {
	names  *regexp.Regexp
	hazard hazard
}

func all(names string, h hazard) rule { return rule{regexp.MustCompile("^(" + names + ")$"), h} }

const (
	functions  = `\w+`
	everything = `.+`
)

var (
	globalRandom = []rule{all(`New\w*`, harmless), all(functions, randomness)}
	uuids        = []rule{all(`New(String|Random|UUID|V[1467])?`, newID)}
)

// known has the rules of each package; the first that matches counts. It is all that is known of the standard
// library, whose own use of locks, maps and clocks would otherwise condemn even fmt.Sprintf.
var known = map[string][]rule{
	"time": {
		all(`Now|Since|Until`, clock), all(`Sleep`, sleeping), all(`After|AfterFunc|NewTimer|NewTicker|Tick`, timing),
		all(`Local|Time\.Local`, hostZone),
	},
	"context":      {all(`With(Timeout|Deadline)(Cause)?`, timing), all(`AfterFunc`, goroutine)},
	"math/rand":    globalRandom,
	"math/rand/v2": globalRandom,
	"crypto/rand":  {all(everything, randomness)},
	"sync": {
		all(`(Mutex|RWMutex|Locker)\.R?Lock|(WaitGroup|Cond)\.Wait`, locking), all(`WaitGroup\.Go`, goroutine),
		all(`Map\.Range`, mapOrder),
	},
	"maps":    {all(`Keys|Values|All`, mapOrder)},
	"runtime": {all(`NumCPU|NumGoroutine|GOMAXPROCS`, environment)},
	"os": {
		all(`Err\w+|Is\w+|Expand|NewSyscallError|Interrupt|Kill`, harmless),
		all(`Args|Environ|Executable|ExpandEnv|Get\w+|Hostname|LookupEnv|TempDir|User\w+Dir`, environment),
		all(`Stdout|Stderr`, printing), all(`Exit`, exiting), all(functions+`|(File|Process|Root)\.\w+`, inputOutput),
	},
	"os/exec":       {all(`LookPath|Cmd\.(Run|Start|Wait|Output|CombinedOutput)`, inputOutput)},
	"os/signal":     {all(functions, inputOutput)},
	"os/user":       {all(functions, environment)},
	"syscall":       {all(`Std\w+`, harmless), all(functions, inputOutput)},
	"io/ioutil":     {all(`ReadFile|WriteFile|ReadDir|TempFile|TempDir`, inputOutput)},
	"path/filepath": {all(`Walk|WalkDir|Glob|EvalSymlinks`, inputOutput), all(`Abs`, environment)},
	"fmt":           {all(`Print\w*`, printing), all(`Scan\w*`, inputOutput)},
	"log":           {all(`(Logger\.)?Print\w*`, printing), all(`(Logger\.)?Fatal\w*`, exiting)},
	"log/slog":      {all(`(Debug|Info|Warn|Error)(Context)?|Log|LogAttrs|Default|With`, printing)},
	"net":           {all(`(Dial|Listen|Lookup|Resolve)\w*|(\w*Conn|conn|\w*Listener|Dialer|Resolver)\.\w+`, inputOutput)},
	"net/http":      {all(`(Client\.)?(Do|Get|Head|Post|PostForm)|\w+\.RoundTrip|(Server\.)?(ListenAnd)?Serve(TLS)?`, inputOutput)},
	"net/rpc":       {all(`Dial\w*|Client\.\w+`, inputOutput)},
	"net/smtp":      {all(`Dial|SendMail|Client\.\w+`, inputOutput)},
	"crypto/tls":    {all(`Dial\w*|Listen|Load\w+|(Conn|Dialer)\.\w+`, inputOutput)},
	"database/sql":  {all(`Open\w*|(DB|Conn|Tx|Stmt)\.\w+`, inputOutput)},

	// Following these would find less, or give worse advice.
	"github.com/google/uuid":                uuids,
	"github.com/gofrs/uuid/v5":              uuids,
	"golang.org/x/exp/maps":                 {all(`Keys|Values`, mapOrder)},
	"golang.org/x/sync/errgroup":            {all(`Group\.(Try)?Go`, goroutine), all(`Group\.Wait`, locking)},
	"golang.org/x/sync/semaphore":           {all(`Weighted\.Acquire`, locking)},
	"google.golang.org/grpc":                {all(`ClientConn(Interface)?\.(Invoke|NewStream)`, inputOutput)},
	"github.com/nats-io/nats.go":            {all(`Connect|Conn\.\w+`, inputOutput)},
	"github.com/nats-io/nats.go/jetstream":  {all(`(JetStream|Publisher|Stream|Consumer|KeyValue|ObjectStore)\.\w+`, inputOutput)},
	"github.com/durajet/durajet/pkg/client": {all(`Err\w+|With\w+`, harmless), all(functions+`|(Client|Run)\.\w+`, inputOutput)},
}

// hazardOf looks up a function, a method or a package's variable in the table.
func hazardOf(object types.Object) (h hazard, listed bool) {
	for _, r := range known[pathOf(object)] {
		if r.names.MatchString(nameOf(object)) {
			return r.hazard, true
		}
	}
	return harmless, false
}
