package leader

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Options name a Lease and say how to hold it. Namespace and Name are required.
type Options struct {
	Namespace, Name string
	// Identity names this candidate in the Lease. It defaults to the host name and
	// a random suffix.
	Identity string
	// LeaseDuration is how long rivals wait for a silent leader. It defaults to 15
	// seconds, must be at least 2, and is rounded up to whole seconds.
	LeaseDuration time.Duration
	// RenewDeadline is how long the work goes on after the last successful renewal
	// was sent; the rest of LeaseDuration is its time to stop. It defaults to two
	// thirds of that, and is cut to 90% of LeaseDuration less a second.
	RenewDeadline time.Duration
	// RetryPeriod is the time between renewals, and between a candidate's looks at
	// the Lease. It defaults to a fifth of RenewDeadline.
	RetryPeriod time.Duration
	// OnNewLeader, if set, is called with each new holder that this process sees,
	// itself included. It must be quick.
	OnNewLeader func(identity string)
}

// complete fills in the defaults and checks the result.
func (o Options) complete() (Options, error) {
	if problems := validation.IsDNS1123Label(o.Namespace); problems != nil {
		return o, fmt.Errorf("Options.Namespace: %s", strings.Join(problems, "; "))
	}
	if problems := validation.IsDNS1123Subdomain(o.Name); problems != nil {
		return o, fmt.Errorf("Options.Name: %s", strings.Join(problems, "; "))
	}
	if o.Identity == "" {
		host, _ := os.Hostname() // only for people: the suffix makes it unique
		o.Identity = host + "_" + rand.Text()
	}

	o.LeaseDuration = (cmp.Or(o.LeaseDuration, 15*time.Second) + time.Second - 1).Truncate(time.Second)
	o.RenewDeadline = cmp.Or(o.RenewDeadline, o.LeaseDuration*2/3)
	if o.LeaseDuration < 2*time.Second {
		return o, fmt.Errorf("Options.LeaseDuration is %v, and must be at least 2s", o.LeaseDuration)
	}
	if o.RenewDeadline < 0 || o.RenewDeadline >= o.LeaseDuration {
		return o, fmt.Errorf("Options.RenewDeadline is %v, and must be between 0 and the LeaseDuration of %v", o.RenewDeadline, o.LeaseDuration)
	}
	// client-go compares renewal times in whole seconds, so its count towards
	// expiry may start up to a second before the last renewal.
	o.RenewDeadline = min(o.RenewDeadline, (o.LeaseDuration-time.Second)/10*9)
	o.RetryPeriod = cmp.Or(o.RetryPeriod, o.RenewDeadline/5)
	if o.RetryPeriod <= 0 || o.RetryPeriod >= o.RenewDeadline {
		return o, fmt.Errorf("Options.RetryPeriod is %v, and must be between 0 and the RenewDeadline in effect, %v", o.RetryPeriod, o.RenewDeadline)
	}
	return o, nil
}
