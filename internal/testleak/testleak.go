// Package testleak fails a package whose tests leave a goroutine behind.
package testleak

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main is the body of a TestMain.
func Main(m *testing.M) { os.Exit(Check(m.Run())) }

// Parallel is Main for a package whose tests mostly wait, so that more of them than there are cores can run at once.
func Parallel(m *testing.M, tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
	Main(m)
}

// Check takes the exit code of the tests, and returns that of the process.
func Check(code int) int {
	if code != 0 {
		return code
	}
	// Idle goroutines retire after a second, and a request can outlast its caller by its timeout.
	for deadline := time.Now().Add(15 * time.Second); ; {
		err := goleak.Find()
		if err == nil {
			return 0
		}
		if time.Now().After(deadline) {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
}
