// Package e2e tests Durajet as it is deployed: the real commands, each in a process of its own.
//
// Tests behind the build tag "ci" need the nats CLI or the module proxy. Their names start with TestCI.
package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/durajet/durajet/internal/testleak"
)

const repository = ".."

// binaries is the directory of the commands under test.
var binaries string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	var err error
	if binaries, err = os.MkdirTemp("", "durajet-e2e"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(binaries)
	build := exec.Command("go", "build", "-o", binaries, "./cmd/orchestrator", "./cmd/worker", "./test/natsserver")
	build.Dir = repository
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the commands: %v\n%s", err, output)
		return 1
	}
	return testleak.Check(m.Run())
}

// touchSources makes go test's cache notice a change to the commands: it knows only what a test itself opens.
var touchSources = sync.OnceValue(func() error {
	for _, dir := range []string{"cmd", "examples", "internal", "pkg", "test"} {
		err := filepath.WalkDir(filepath.Join(repository, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
})
