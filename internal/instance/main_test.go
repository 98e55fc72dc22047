package instance_test

import (
	"testing"

	"github.com/durajet/durajet/internal/testleak"
)

func TestMain(m *testing.M) { testleak.Main(m) }
