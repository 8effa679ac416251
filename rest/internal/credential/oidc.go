package credential

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

// The settings of kubectl's oidc auth-provider.
const (
	oidcIssuer       = "idp-issuer-url"
	oidcCAFile       = "idp-certificate-authority"
	oidcCAData       = "idp-certificate-authority-data"
	oidcClientID     = "client-id"
	oidcClientSecret = "client-secret"
	oidcIDToken      = "id-token"
	oidcRefreshToken = "refresh-token"
)

const (
	refreshTimeout   = time.Minute
	maxMetadataBytes = 1 << 20
)

// OIDC is kubectl's oidc auth-provider: an ID token, and the means to refresh it.
type OIDC struct {
	Settings map[string]string
	// Load, if set, reads the settings as another program may have left them.
	Load func() (map[string]string, error)
	// Persist, if set, saves the settings after a refresh.
	Persist func(map[string]string) error
	Logger  *slog.Logger
}

// A refresh token may be good for one use only, so all the clients of a process
// that start from the same one share a session.
var sessions sync.Map // of *session, by sessionKey

type sessionKey struct{ issuer, clientID, refreshToken string }

type session struct {
	turn     chan struct{} // a lock on settings, which a context can give up on
	settings map[string]string
}

func (o *OIDC) String() string { return "auth-provider oidc" }

func (o *OIDC) check() error {
	if o.Settings[oidcIDToken] == "" && !canRefresh(o.Settings) {
		return fmt.Errorf("auth-provider oidc needs an %s, or else %s, %s and %s", oidcIDToken, oidcRefreshToken, oidcIssuer, oidcClientID)
	}
	return nil
}

func canRefresh(settings map[string]string) bool {
	return settings[oidcRefreshToken] != "" && settings[oidcIssuer] != "" && settings[oidcClientID] != ""
}

func (o *OIDC) run(ctx context.Context) (grant, error) {
	if token, valid := idToken(o.Settings); valid {
		return token, nil
	}
	s := &session{turn: make(chan struct{}, 1), settings: o.Settings}
	if canRefresh(o.Settings) {
		shared, _ := sessions.LoadOrStore(sessionKey{o.Settings[oidcIssuer], o.Settings[oidcClientID], o.Settings[oidcRefreshToken]}, s)
		s = shared.(*session)
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return grant{}, context.Cause(ctx)
	}

	s.settings = o.newest(s.settings)
	if token, valid := idToken(s.settings); valid {
		return token, nil
	}
	if !canRefresh(s.settings) {
		return grant{}, fmt.Errorf("the %s has expired, and there is no %s; log in again", oidcIDToken, oidcRefreshToken)
	}
	refreshed, err := refresh(ctx, s.settings)
	if err != nil {
		return grant{}, fmt.Errorf("refresh the %s: %w", oidcIDToken, err)
	}
	s.settings = refreshed
	if o.Persist != nil {
		if err := o.Persist(maps.Clone(refreshed)); err != nil {
			o.Logger.Warn("cannot save the refreshed OIDC tokens, so other programs may need a new login", "error", err)
		}
	}
	token, _ := idToken(refreshed)
	return token, nil
}

// newest returns the stored settings if they are of a later refresh than known.
func (o *OIDC) newest(known map[string]string) map[string]string {
	if o.Load == nil {
		return known
	}
	stored, err := o.Load()
	if err != nil || stored[oidcIssuer] != known[oidcIssuer] || stored[oidcClientID] != known[oidcClientID] {
		return known
	}
	theirs, _ := idToken(stored)
	ours, _ := idToken(known)
	if theirs.Expires.After(ours.Expires.Time) {
		return stored
	}
	return known
}

// idToken reports whether the token will do for now. One that is no JWT, or that
// has no expiry and cannot be refreshed, is left for the server to judge.
func idToken(settings map[string]string) (token grant, valid bool) {
	token.Token = settings[oidcIDToken]
	var claims struct {
		Expires json.Number `json:"exp"` // which may be quoted
	}
	parts := strings.Split(token.Token, ".")
	if len(parts) != 3 {
		return token, token.Token != ""
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	if json.Unmarshal(payload, &claims) != nil {
		return token, true
	}
	seconds, err := claims.Expires.Float64()
	if err != nil {
		return token, !canRefresh(settings)
	}
	token.Expires.Time = time.Unix(int64(seconds), 0)
	return token, time.Until(token.Expires.Time) > expiryMargin
}

// refresh returns the settings with new tokens.
func refresh(ctx context.Context, settings map[string]string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	client, err := issuerClient(settings)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	endpoint, err := tokenEndpoint(ctx, client, settings[oidcIssuer])
	if err != nil {
		return nil, err
	}

	config := oauth2.Config{ClientID: settings[oidcClientID], ClientSecret: settings[oidcClientSecret], Endpoint: oauth2.Endpoint{TokenURL: endpoint}}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: settings[oidcRefreshToken]}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of its reply may quote the refresh token.
		return nil, fmt.Errorf("the issuer answered %s %.40q; log in again", refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return nil, err
	}
	id, _ := token.Extra("id_token").(string)
	if id == "" {
		return nil, errors.New(`the issuer sent no id_token; did the login ask for the scope "openid"?`)
	}
	refreshed := maps.Clone(settings)
	refreshed[oidcIDToken], refreshed[oidcRefreshToken] = id, cmp.Or(token.RefreshToken, settings[oidcRefreshToken])
	return refreshed, nil
}

func issuerClient(settings map[string]string) (*http.Client, error) {
	data, err := base64.StdEncoding.DecodeString(settings[oidcCAData])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", oidcCAData, err)
	}
	trust := Set{TLS: &TLS{}}
	if ca := (Material{Data: data, File: settings[oidcCAFile]}); ca.given() {
		if err := trust.setRoots(ca); err != nil {
			return nil, err
		}
	}
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: trust.TLS.Roots, MinVersion: tls.VersionTLS12},
	}}, nil
}

func tokenEndpoint(ctx context.Context, client *http.Client, issuer string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", nil)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var metadata struct {
		TokenEndpoint string `json:"token_endpoint"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxMetadataBytes)).Decode(&metadata) != nil || metadata.TokenEndpoint == "" {
		return "", fmt.Errorf("%s answered %s, with no token_endpoint", req.URL.Redacted(), resp.Status)
	}
	return metadata.TokenEndpoint, nil
}
