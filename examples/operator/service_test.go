package main

import (
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// service stands in for a Service: it passes each connection to a replica that is ready.
type service struct {
	port int

	mu        sync.Mutex
	endpoints []endpoint
}

type endpoint struct {
	address string
	ready   func() bool
}

func startService(t *testing.T) *service {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	s := &service{port: listener.Addr().(*net.TCPAddr).Port}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(conn)
		}
	}()
	return s
}

func (s *service) add(address string, ready func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints = append(s.endpoints, endpoint{address, ready})
}

func (s *service) forward(client net.Conn) {
	defer client.Close()
	s.mu.Lock()
	endpoints := s.endpoints
	s.mu.Unlock()
	i := slices.IndexFunc(endpoints, func(e endpoint) bool { return e.ready() })
	if i < 0 {
		return
	}
	replica, err := net.Dial("tcp", endpoints[i].address)
	if err != nil {
		return
	}
	go func() {
		defer replica.Close()
		_, _ = io.Copy(replica, client)
	}()
	_, _ = io.Copy(client, replica)
}
