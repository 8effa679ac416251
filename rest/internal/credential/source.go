package credential

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// reloadInterval is how old a reading of the files may be.
	reloadInterval = 10 * time.Second
	// expiryMargin is how long before its end a plugin's credential is renewed.
	expiryMargin = 10 * time.Second
)

// Settings say where credentials come from.
type Settings struct {
	// Token is used while TokenFile is empty or has never been readable.
	Token, TokenFile   string
	Username, Password string
	CA, Cert, Key      Material
	// Plugin is run only if there is no token, username or certificate.
	Plugin *Plugin
	// OIDC is used only if there is no token or username.
	OIDC   *OIDC
	Logger *slog.Logger
}

// A provider gets credentials by logging in: a *Plugin or an *OIDC.
type provider interface {
	fmt.Stringer
	check() error
	run(context.Context) (grant, error)
}

// Source hands out the current Set. It is safe for concurrent use.
type Source struct {
	settings Settings
	provider provider        // nil if the settings have all the credentials
	life     context.Context // ends a login
	latest   atomic.Pointer[Set]

	mu       sync.Mutex // guards what follows, and stores to latest
	reloadAt time.Time
	broken   bool      // the last reload failed, and was logged
	loggedIn bool      // latest has a credential from the provider that no server has refused
	expires  time.Time // zero if that credential does not expire
	renewAt  time.Time // a little earlier
	login    *login    // in progress
}

// login is one run of the provider, shared by all who wait for it.
type login struct {
	done chan struct{}
	err  error
}

// NewSource checks the settings and reads the files. It does not run the plugin.
func NewSource(life context.Context, settings Settings) (*Source, error) {
	basic := settings.Username != "" || settings.Password != ""
	token := settings.Token != "" || settings.TokenFile != ""
	s := &Source{settings: settings, life: life, reloadAt: time.Now().Add(reloadInterval)}
	switch {
	case settings.Plugin != nil && settings.OIDC != nil:
		return nil, errors.New("both ExecProvider and AuthProvider are set; keep one")
	case basic && token:
		return nil, errors.New("both a token and a username or password are set; keep one")
	case settings.Cert.given() && !settings.Key.given():
		return nil, errors.New("a client certificate is set without its key")
	case settings.Username != "" || token:
	case settings.OIDC != nil:
		s.provider = settings.OIDC
	case settings.Plugin != nil && !settings.Cert.given():
		s.provider = settings.Plugin
	}
	if s.provider != nil {
		if err := s.provider.check(); err != nil {
			return nil, err
		}
	}

	set := &Set{TLS: &TLS{}}
	if basic {
		pair := settings.Username + ":" + settings.Password
		set.Authorization = []string{"Basic " + base64.StdEncoding.EncodeToString([]byte(pair))}
	}
	var err error
	if settings.Token != "" {
		err = set.setToken(Material{Data: []byte(settings.Token)})
	}
	if fileErr := s.readToken(set); set.Authorization == nil {
		err = errors.Join(err, fileErr)
	}
	if err := errors.Join(err, s.readTLS(set)); err != nil {
		return nil, err
	}
	s.latest.Store(set)
	return s, nil
}

func (s *Source) readToken(set *Set) error {
	if s.settings.TokenFile == "" {
		return nil
	}
	return set.setToken(Material{File: s.settings.TokenFile})
}

func (s *Source) readTLS(set *Set) (err error) {
	if s.settings.CA.given() {
		err = set.setRoots(s.settings.CA)
	}
	if s.settings.Cert.given() {
		err = errors.Join(err, set.setCertificate(s.settings.Cert, s.settings.Key))
	}
	return err
}

// Latest returns the newest Set without renewing anything.
func (s *Source) Latest() *Set { return s.latest.Load() }

// Current returns the Set to use now, waiting for the plugin if need be.
// When ctx ends, the plugin runs on for the next caller.
func (s *Source) Current(ctx context.Context) (*Set, error) {
	if run := s.renew(); run != nil {
		select {
		case <-run.done:
			if run.err != nil {
				return nil, run.err
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for %s: %w", s.provider, ctx.Err())
		}
	}
	return s.Latest(), nil
}

// renew does what is due, and returns the login to wait for, if any.
func (s *Source) renew() *login {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !now.Before(s.reloadAt) {
		s.reload()
	}
	if s.provider == nil || s.loggedIn && (s.expires.IsZero() || now.Before(s.renewAt)) {
		return nil
	}
	if s.login == nil && s.life.Err() == nil {
		s.login = &login{done: make(chan struct{})}
		go s.logIn(s.login)
	}
	return s.login
}

// Reload makes the next call to Current read the files again.
func (s *Source) Reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reloadAt = time.Time{}
}

// Reject reports that the server refused a Set, so that the next call to
// Current renews it. Any number of reports on one Set cause one run of the plugin.
func (s *Source) Reject(refused *Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reloadAt = time.Time{}
	if refused == s.Latest() {
		s.loggedIn = false
	}
}

// reload reads the files. Each part keeps its last good value, since a file
// that is being replaced may be empty, or out of step with its key.
func (s *Source) reload() {
	s.reloadAt = time.Now().Add(reloadInterval)
	next := *s.Latest()
	err := errors.Join(s.readToken(&next), s.readTLS(&next))
	if err != nil && !s.broken {
		s.settings.Logger.Warn("cannot reload credentials; keeping the last good ones", "error", err)
	}
	s.broken = err != nil
	if !next.Equal(s.Latest()) {
		s.latest.Store(&next)
	}
}

func (s *Source) logIn(run *login) {
	defer close(run.done)
	status, err := s.provider.run(s.life)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.login = nil
	next := *s.Latest()
	if err == nil {
		err = status.apply(&next, s.settings.Cert.given())
	}
	switch {
	case err == nil:
		s.latest.Store(&next)
		s.loggedIn, s.expires = true, status.Expires.Time
		// A plugin with a cache may return a credential that is nearly over.
		s.renewAt = s.expires.Add(-min(expiryMargin, time.Until(s.expires)/2))
	case s.loggedIn && time.Now().Before(s.expires) && s.life.Err() == nil:
		s.settings.Logger.Warn("cannot renew a credential early; using it until it expires", "from", s.provider.String(), "error", err)
		s.renewAt = s.expires
	default:
		run.err = fmt.Errorf("%s: %w", s.provider, err)
	}
}

// Wait returns once no login is running. Call it after life has ended.
func (s *Source) Wait() {
	s.mu.Lock()
	run := s.login
	s.mu.Unlock()
	if run != nil {
		<-run.done
	}
}
