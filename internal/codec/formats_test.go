package codec

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADurationIsReadWholeOrNotAtAll(t *testing.T) {
	got, err := parseDuration("1 Day 12h")
	assert.NoError(t, err)
	assert.Equal(t, 36*time.Hour, got)
	for _, text := range []string{"", "1.5d", "-1d", "P1M", "1d or so", "1y2d", "99999999w"} {
		_, err := parseDuration(text)
		assert.Error(t, err, text)
	}
}
