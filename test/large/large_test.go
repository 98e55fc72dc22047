package large_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testproc"
)

const mib = 1 << 20

var full = flag.Bool("full", false, "send 60 MiB by every way, and 20 payloads of 30 MiB at once")

// sized is the size of a test that is cheap unless -full is given.
func sized(cheap, whole int) int {
	if *full {
		return whole
	}
	return cheap
}

type system struct {
	t         testing.TB
	encrypt   bool
	settings  []string
	processes map[string]*testproc.Process
}

func newSystem(t testing.TB, encrypt bool) *system {
	s := &system{t: t, encrypt: encrypt, processes: map[string]*testproc.Process{}}
	server := s.begin("nats")
	server.UntilPrinted("\n")
	s.settings = []string{"NATS_URL=" + strings.TrimSpace(server.Out.String()), "DURAJET_HUB=" + hub}
	if encrypt {
		keys := filepath.Join(t.TempDir(), "keys")
		require.NoError(t, os.WriteFile(keys, []byte(strings.Repeat("0", 64)), 0o600))
		s.settings = append(s.settings, "DURAJET_PAYLOAD_KEYS="+keys)
	}
	s.begin("orchestrator").UntilPrinted("ready")
	s.begin("worker").UntilPrinted("ready")
	return s
}

func (s *system) command(program string, args ...string) *testproc.Process {
	s.processes[program] = testproc.Command(s.t, program, args...).With(s.settings...)
	return s.processes[program]
}

func (s *system) begin(program string) *testproc.Process { return s.command(program).Begin() }

func (s *system) client(way string, size, count int) *testproc.Process {
	return s.command("client", "-way", way, "-size", strconv.Itoa(size), "-count", strconv.Itoa(count), "-encrypt="+strconv.FormatBool(s.encrypt))
}

// send returns how long the slowest small instance took meanwhile.
func (s *system) send(way string, size, count int) time.Duration {
	small := s.client(probe, 0, 0)
	stop, err := small.StdinPipe()
	require.NoError(s.t, err)
	small.Begin().UntilPrinted("ready")
	s.client(way, size, count).Expect(0)
	require.NoError(s.t, stop.Close())
	slowest, err := time.ParseDuration(strings.Fields(small.Expect(0).Out.String())[1])
	require.NoError(s.t, err)
	for _, program := range []string{"nats", "orchestrator", "worker"} {
		assert.NotRegexp(s.t, "(?i)slow consumer|disconnected|dropping", s.processes[program].Printed())
	}
	return slowest
}

// file writes a JSON text piece by piece: a child's peak of memory is at least its parent's.
func (s *system) file(size int) string {
	file, err := os.Create(filepath.Join(s.t.TempDir(), "text.json"))
	require.NoError(s.t, err)
	defer file.Close()
	pieces, piece := []io.Reader{strings.NewReader(`"`)}, textOf(mib)
	for range size / mib {
		pieces = append(pieces, strings.NewReader(piece))
	}
	_, err = io.Copy(file, io.MultiReader(append(pieces, strings.NewReader(`"`))...))
	require.NoError(s.t, err)
	return "@" + file.Name()
}

type byteCount int

func (c *byteCount) Write(text []byte) (int, error) {
	*c += byteCount(len(text))
	return len(text), nil
}

func (s *system) echoByCLI(size int) {
	var printed byteCount
	start := s.command("cli", "start", "echo", s.file(size), "--wait", "--json")
	start.Stdout = &printed
	start.Expect(0)
	assert.InDelta(s.t, 2*size, int(printed), 1000, "its status has the input and the output")
}

func TestAnInputAndAResultOf60MiB(t *testing.T) {
	newSystem(t, false).send("echo", 60*mib, 1)
}

func TestEveryWayWithAndWithoutACodec(t *testing.T) {
	size := sized(mib, 60*mib)
	for _, encrypt := range []bool{false, true} {
		for name, ways := range map[string][]string{"client": {"echo", "event"}, "calls": {"activity", "child"}, "cli": nil} {
			t.Run(fmt.Sprintf("%s,encrypted=%t", name, encrypt), func(t *testing.T) {
				s := newSystem(t, encrypt)
				for _, way := range ways {
					s.send(way, size, 1)
				}
				if ways == nil {
					s.echoByCLI(size)
					s.command("cli", "start", "event", "--id", "a").Expect(0)
					s.command("cli", "raise", "a", "text", s.file(size)).Expect(0)
					assert.Contains(t, s.command("cli", "wait", "a", "--json").Expect(0).Out.String(), fmt.Sprint(`"output":`, size))
				}
			})
		}
	}
}

func TestAFanOutOf10000ActivitiesOf4KB(t *testing.T) {
	newSystem(t, false).send("fan-out", 10_000*fanOutBytes, 1)
}

func TestManyAtOnceDropNoConnection(t *testing.T) {
	newSystem(t, false).send("echo", 900_000, sized(20, 160))
	if *full {
		newSystem(t, false).send("echo", 30*mib, 20)
	}
}

func Test65MiBIsRefusedByName(t *testing.T) {
	s := newSystem(t, false)
	for _, way := range []string{"echo", "activity", "event", "child"}[:sized(2, 4)] {
		assert.Contains(t, s.client(way, 65*mib, 1).Expect(1).Printed(), "the limit is 64 MiB", way)
	}
	assert.Contains(t, s.command("cli", "start", "echo", s.file(65*mib)).Expect(1).Printed(), "the limit is 64 MiB")
}

// BenchmarkLargePayloads reports each process's peak of resident memory.
func BenchmarkLargePayloads(b *testing.B) {
	for _, c := range []struct {
		way         string
		size, count int
		encrypt     bool
	}{
		{"echo", 60 * mib, 1, false}, {"echo", 60 * mib, 1, true}, {"event", 60 * mib, 1, false}, {"activity", 60 * mib, 1, false},
		{"child", 60 * mib, 1, false}, {"cli", 60 * mib, 1, false}, {"fan-out", 10_000 * fanOutBytes, 1, false},
		{"echo", 900_000, 160, false}, {"activity", 900_000, 160, false}, {"echo", 30 * mib, 20, false}, {"activity", 30 * mib, 20, false},
	} {
		b.Run(fmt.Sprintf("%s/%dx%dKiB/encrypted=%t", c.way, c.count, c.size>>10, c.encrypt), func(b *testing.B) {
			s, slowest := newSystem(b, c.encrypt), time.Duration(0)
			for b.Loop() {
				if c.way == "cli" {
					s.echoByCLI(c.size)
				} else {
					slowest = max(slowest, s.send(c.way, c.size, c.count))
				}
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-small-ms")
			for program, p := range s.processes {
				b.ReportMetric(peakMiB(p), program+"-MiB")
			}
		})
	}
}

func peakMiB(p *testproc.Process) float64 {
	_ = p.Process.Kill() // fails only if it has ended
	p.End()
	usage, _ := p.ProcessState.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / mib
	}
	return float64(usage.Maxrss) / 1024
}
