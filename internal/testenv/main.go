package testenv

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main is the TestMain of a package whose tests mostly wait, so that more of them than there are cores can
// run at once. It fails if they leave a goroutine behind.
func Main(m *testing.M, parallel int) {
	if err := flag.Set("test.parallel", strconv.Itoa(parallel)); err != nil {
		panic(err)
	}
	code := m.Run()
	// Idle goroutines retire after a second, and a request can outlast its caller by its timeout.
	for deadline := time.Now().Add(15 * time.Second); code == 0; {
		err := goleak.Find()
		if err == nil {
			break
		} else if time.Now().After(deadline) {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}
