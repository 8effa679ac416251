package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDefaults(t *testing.T) {
	a, err := Options{Namespace: "web", Name: "lock"}.complete()
	require.NoError(t, err)
	assert.Equal(t, []time.Duration{15 * time.Second, 10 * time.Second, 2 * time.Second}, []time.Duration{a.LeaseDuration, a.RenewDeadline, a.RetryPeriod})
	b, _ := Options{Namespace: "web", Name: "lock"}.complete()
	assert.NotEqual(t, a.Identity, b.Identity)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for field, opts := range map[string]Options{
		"Namespace":     {Name: "lock"},
		"Name":          {Namespace: "web", Name: "a/b"},
		"LeaseDuration": {Namespace: "web", Name: "lock", LeaseDuration: 15},
		"RenewDeadline": {Namespace: "web", Name: "lock", RenewDeadline: time.Minute},
		"RetryPeriod":   {Namespace: "web", Name: "lock", RetryPeriod: 10 * time.Second},
	} {
		_, err := opts.complete()
		assert.ErrorContains(t, err, "Options."+field)
	}
}

func TestAcceptedOptionsEndWorkBeforeAnyRivalSeesExpiry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := func(name string) time.Duration {
			return time.Duration(rapid.IntRange(-1, 200).Draw(t, name)) * 100 * time.Millisecond
		}
		o, err := Options{Namespace: "web", Name: "lock", LeaseDuration: duration("lease"), RenewDeadline: duration("renew"), RetryPeriod: duration("retry")}.complete()
		if err == nil {
			require.Zero(t, o.LeaseDuration%time.Second)
			require.IsIncreasing(t, []time.Duration{0, o.RetryPeriod, o.RenewDeadline, o.LeaseDuration - time.Second})
		}
	})
}
