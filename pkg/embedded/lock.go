package embedded

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lock claims a data directory. NATS itself lets two servers write to one, which ruins it.
func lock(dir string) (unlock func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	file := flock.New(filepath.Join(dir, "lock"))
	locked, err := file.TryLock()
	switch {
	case err != nil:
		return nil, fmt.Errorf("data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("data directory %s is in use by another server", dir)
	}
	return file.Unlock, nil
}
