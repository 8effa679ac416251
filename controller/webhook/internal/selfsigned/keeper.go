// Package selfsigned makes and renews the certificate of a webhook server, shares
// it between replicas, and keeps the API server's trust in it current.
package selfsigned

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

var secrets = typed.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}

// Config is webhook.SelfSigned, with its defaults filled in.
type Config struct {
	Client                     *rest.Client
	Log                        *slog.Logger
	Namespace, Service, Secret string
	Hosts                      []string
	Callers                    []Caller
	Lifetime                   time.Duration
}

// Keeper is one replica's part in looking after the certificate. There is no
// leader: each replica runs the same pass, and every write is conditional on the
// version that it read. A renewal takes three steps, any of them by any replica:
//
//  1. The Secret gains the next certificate.
//  2. Each caller's caBundle gains it too.
//  3. Once a replica has seen it in all of them for long enough that every API
//     server has too, it becomes the current one.
//
// The old certificate stays trusted until it expires, so it does not matter when
// each replica makes the switch.
type Keeper struct {
	config  Config
	hosts   []string
	serving atomic.Pointer[tls.Certificate]

	// Only the goroutine that runs the passes uses these.
	state        state
	trustedSince time.Time       // when all callers were first seen to trust state.trusted; zero if some may not
	unused       map[Caller]bool // has been logged as not calling this server
}

// New returns a keeper that has no certificate yet.
func New(config Config) *Keeper {
	k := &Keeper{config: config, hosts: slices.Clone(config.Hosts), unused: map[Caller]bool{}}
	if config.Service != "" {
		k.hosts = append(k.hosts, config.Service+"."+config.Namespace+".svc")
	}
	return k
}

// Certificate returns the certificate to serve, once Start has succeeded.
func (k *Keeper) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return k.serving.Load(), nil
}

// Start returns once there is a certificate. A caller that cannot be updated
// does not hold it up, since the others can work meanwhile.
func (k *Keeper) Start(ctx context.Context) error {
	delay := newBackoff()
	var refusals failure.Refusals
	for {
		err := k.pass(ctx)
		switch {
		case k.serving.Load() != nil:
			return nil
		case lostRace(err):
		case errors.Is(err, errNotOurs), refusals.Final(err):
			return err
		default:
			k.config.Log.WarnContext(ctx, "webhooks are waiting for their certificate", "error", err)
		}
		if err := delay.Wait(ctx); err != nil {
			return err
		}
	}
}

// Run makes a pass whenever the Secret or a caller changes, and at intervals,
// until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { k.watch(ctx, secrets, k.config.Namespace, k.config.Secret, changed) })
	for _, caller := range k.config.Callers {
		watches.Go(func() { k.watch(ctx, caller.Resource, "", caller.Name, changed) })
	}

	// The limit matters when another program keeps undoing these writes.
	delay, limit := newBackoff(), rate.NewLimiter(2, 10)
	for limit.Wait(ctx) == nil {
		pause := min(k.config.Lifetime/30, 10*time.Minute)
		if err := k.pass(ctx); err == nil {
			delay.Reset()
		} else {
			pause = min(pause, delay.Next())
			if ctx.Err() == nil && !lostRace(err) {
				k.config.Log.ErrorContext(ctx, "webhooks cannot keep their certificate current", "error", err)
			}
		}
		if k.state.next != nil {
			pause = min(pause, k.settleTime()/2)
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func newBackoff() *backoff.Backoff {
	return &backoff.Backoff{First: 100 * time.Millisecond, Max: 30 * time.Second}
}

// lostRace reports whether another replica wrote first.
func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// settleTime is how long API servers get to notice a new caBundle.
func (k *Keeper) settleTime() time.Duration { return min(k.config.Lifetime/10, time.Minute) }

// watch signals each change to one object.
func (k *Keeper) watch(ctx context.Context, r typed.Resource, namespace, name string, changed chan<- struct{}) {
	client := typed.For[*metav1.PartialObjectMetadata](k.config.Client, r).Namespace(namespace)
	options := rest.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	delay := newBackoff()
	follow := func() error {
		watch, err := client.Watch(ctx, options)
		if err != nil {
			return err
		}
		defer watch.Close()
		for _, err := range watch.Events() {
			if err != nil {
				return err
			}
			delay.Reset()
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		return nil
	}
	for {
		if err := follow(); err != nil && ctx.Err() == nil && !failure.Expired(err) {
			k.config.Log.WarnContext(ctx, "webhooks may be slow to notice a change that concerns their certificate", "error", err)
		}
		if delay.Wait(ctx) != nil {
			return
		}
	}
}

// pass brings the Secret and the callers up to date. It reads the callers first,
// so it never puts an older bundle over one that another replica has published.
func (k *Keeper) pass(ctx context.Context) error {
	objects, errs := make([]*unstructured.Unstructured, len(k.config.Callers)), make([]error, len(k.config.Callers))
	for i, caller := range k.config.Callers {
		objects[i], errs[i] = caller.read(ctx, k.config.Client)
	}
	if !k.allTrust(objects) || errors.Join(errs...) != nil {
		k.trustedSince = time.Time{}
	}
	if err := k.syncSecret(ctx); err != nil {
		return fmt.Errorf("keep the certificate in the Secret %s/%s: %w", k.config.Namespace, k.config.Secret, err)
	}
	for i, caller := range k.config.Callers {
		if errs[i] == nil {
			errs[i] = k.publish(ctx, caller, objects[i])
		}
	}
	err := errors.Join(errs...)
	if err == nil && k.trustedSince.IsZero() {
		k.trustedSince = time.Now()
	}
	return err
}

func (k *Keeper) syncSecret(ctx context.Context) error {
	client := typed.For[*corev1.Secret](k.config.Client, secrets).Namespace(k.config.Namespace)
	stored, err := client.Get(ctx, k.config.Secret, rest.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		stored = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: k.config.Secret}, Type: corev1.SecretTypeTLS}
	} else if err != nil {
		return err
	}
	s, err := readState(stored)
	if err != nil {
		return err
	}
	if s.current == nil {
		s = k.state // the other replicas are still serving what was lost
	}
	s, err = k.advance(s)
	if err != nil {
		return err
	}
	secret := stored.DeepCopy()
	s.writeTo(secret)
	if missing {
		_, err = client.Create(ctx, secret, rest.CreateOptions{})
	} else if !reflect.DeepEqual(secret, stored) {
		_, err = client.Update(ctx, secret, rest.UpdateOptions{})
	}
	if err != nil {
		return err
	}

	if !k.state.trusted.includes(s.trusted) {
		k.trustedSince = time.Time{}
	}
	if k.state.current == nil || !k.state.current.Leaf.Equal(s.current.Leaf) {
		k.config.Log.InfoContext(ctx, "webhooks have a certificate", "hosts", s.current.hosts(), "expires", s.current.Leaf.NotAfter)
	}
	k.state = s
	k.serving.Store(&s.current.Certificate)
	return nil
}

// advance takes the steps of a renewal that are due.
func (k *Keeper) advance(s state) (_ state, err error) {
	if !s.current.serves(k.hosts, k.config.Lifetime/3) && !s.next.serves(k.hosts, 0) {
		// Earlier hosts stay, or replicas of two releases would replace each other's certificate for ever.
		s.next, err = newPair(slices.Concat(k.hosts, s.current.hosts(), s.next.hosts()), k.config.Lifetime)
		if err != nil {
			return s, err
		}
	}
	s.trust()
	if s.next != nil {
		settled := k.state.trusted.has(s.next.Leaf) && !k.trustedSince.IsZero() && time.Since(k.trustedSince) >= k.settleTime()
		if settled || !s.current.serves(nil, 0) {
			s.current, s.next = s.next, nil
		}
	}
	return s, nil
}
