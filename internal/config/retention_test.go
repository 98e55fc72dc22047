package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/config"
)

func TestRetentionIsADurationDaysOrForever(t *testing.T) {
	for text, want := range map[string]time.Duration{"Forever": 0, "90m": 90 * time.Minute, " 30D ": 720 * time.Hour} {
		got := time.Second
		require.NoError(t, config.Retention(&got)(text))
		assert.Equal(t, want, got, text)
	}
	// Zero is refused because it could mean either at once or never.
	for _, text := range []string{"0", "0s", "0d", "30", "-1h", "d", "1.5d", "999999d", "never"} {
		assert.ErrorContains(t, config.Retention(new(time.Duration))(text), "30d", text)
	}
}
