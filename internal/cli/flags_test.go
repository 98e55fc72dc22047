package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimesAsPeopleAndProgramsWriteThem(t *testing.T) {
	for _, text := range []string{
		"2027-01-02T10:00:00Z", "2027-01-02 10:00z", "2027-01-02 10:00 UTC", "2027-01-02 10:00:00.000 GMT",
		"2027-01-02 11:00:00 +0100", "2027-01-02 11:00:00+01", "2027-01-02 05:00 -05:00", "2027-01-02T15:30:00+05:30",
	} {
		got, err := parseTime(text, ago, nil)
		require.NoError(t, err)
		assert.Equal(t, time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC), got.UTC(), text)
	}
	got, err := parseTime("30d", ago, nil)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(-30*24*time.Hour), got, time.Hour)
	for _, text := range []string{"", "01/02/2027", "2027-01-02 10:00", "2027-01-02 10:00 CST", "-1h"} {
		_, err := parseTime(text, ago, nil)
		assert.Error(t, err, text)
	}
}
