// Package ledger is what one client remembers about the resources that it
// uses: who wants to hear of its writes. It joins the typed clients to the
// informers.
package ledger

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Ledger holds an Account for each resource. The zero value is ready to use.
type Ledger struct {
	mu       sync.RWMutex
	accounts map[schema.GroupResource]*Account
}

// Account returns the account that all versions of a resource share.
func (l *Ledger) Account(resource schema.GroupResource) *Account {
	l.mu.RLock()
	account := l.accounts[resource]
	l.mu.RUnlock()
	if account != nil {
		return account
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = map[schema.GroupResource]*Account{}
	}
	if l.accounts[resource] == nil {
		l.accounts[resource] = &Account{}
	}
	return l.accounts[resource]
}

// Write is a change that the server has confirmed.
type Write struct {
	// Key lacks the name after a create with generateName whose reply was lost.
	Key types.NamespacedName
	UID types.UID
	// Version is a resourceVersion that the object has reached, if one is known.
	Version string
	Labels  map[string]string
	Outcome Outcome
}

// Outcome says what a write left behind.
type Outcome int

const (
	// Stored means that the object exists with the write's version and labels.
	Stored Outcome = iota
	// Removed means that the object with the write's UID is gone.
	Removed
	// Untold means that the reply does not say, as after an eviction.
	Untold
)

// Account is a client's memory of one resource. It keeps no writes: they go
// straight to the listeners, so a client without informers pays nothing.
type Account struct {
	mu        sync.Mutex
	listeners []*func(Write) // replaced, never changed in place
}

// Listen calls hear for each write until stop is called.
func (a *Account) Listen(hear func(Write)) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listeners = append(slices.Clip(a.listeners), &hear)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.listeners = slices.DeleteFunc(slices.Clone(a.listeners), func(l *func(Write)) bool { return l == &hear })
	}
}

// Heard reports whether anyone listens, so that a writer can skip working out
// what it wrote.
func (a *Account) Heard() bool { return len(a.audience()) > 0 }

// Record tells every listener of a write before it returns.
func (a *Account) Record(w Write) {
	for _, hear := range a.audience() {
		(*hear)(w)
	}
}

func (a *Account) audience() []*func(Write) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.listeners
}
