package durabletest_test

import (
	"os"
	"testing"

	"github.com/durajet/durajet/internal/testleak"
)

// cleanups are those of the examples, which have no test to run them.
var cleanups []func()

func TestMain(m *testing.M) {
	code := m.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	os.Exit(testleak.Check(code))
}
