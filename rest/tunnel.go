package rest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
)

// sendUpgrade sends a request to switch protocols. net/http asks an HTTP proxy
// for a tunnel only to an https:// server. A proxy drops the Upgrade header of
// a request that it forwards, so one to an http:// server needs a tunnel too.
func sendUpgrade(t *http.Transport, req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "http" {
		return t.RoundTrip(req)
	}
	proxy, err := t.Proxy(req)
	if err != nil || proxy == nil || proxy.Scheme != "http" { // as secureProxies presents an https:// one too
		return t.RoundTrip(req)
	}
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := t.DialContext(req.Context(), network, net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
		if err != nil {
			return nil, &net.OpError{Op: "proxyconnect", Net: network, Err: err}
		}
		defer context.AfterFunc(req.Context(), func() { conn.Close() })()
		if err := askForTunnel(conn, address, proxy.User); err != nil {
			conn.Close()
			return nil, &net.OpError{Op: "proxyconnect", Net: network, Err: err}
		}
		return conn, nil
	}
	return (&http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(req)
}

func askForTunnel(conn net.Conn, address string, user *url.Userinfo) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// The server does not speak first, so nothing of the tunnel is left in the buffer.
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, http.DefaultMaxHeaderBytes)), req)
	if err == nil && resp.StatusCode/100 != 2 {
		return errors.New(resp.Status)
	}
	return err
}
