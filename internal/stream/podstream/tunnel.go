package podstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/rest"
)

// The channels of one forwarded connection.
const (
	payload channel.ID = iota
	complaint
)

// complaintDelay is how long the end of the data waits to be explained: some
// runtimes close the data first, and say what went wrong just after.
const complaintDelay = 250 * time.Millisecond

// A tunnel carries one TCP connection to a pod's port. Each connection has a
// tunnel of its own because Kubernetes' SPDY has no flow control: in a shared
// one, a slow reader stalls all the others, and a lost one takes them along.
type tunnel struct{ *channel.Session }

func checkPort(port int) error {
	if port < 1 || port > 65535 {
		return fmt.Errorf("the port %d is not between 1 and 65535", port)
	}
	return nil
}

func openTunnel(ctx context.Context, client *rest.Client, path string, port int) (tunnel, error) {
	if err := checkPort(port); err != nil {
		return tunnel{}, err
	}
	ports := []string{strconv.Itoa(port)}
	stream := func(streamType string) http.Header {
		return http.Header{"streamType": {streamType}, "port": ports, "requestID": {"0"}}
	}
	session, err := channel.Open(ctx, client, channel.Request{
		Path:      path,
		Query:     url.Values{"ports": ports},
		Resource:  "pods/portforward",
		SPDY:      channel.PortForward,
		Streams:   []http.Header{payload: stream("data"), complaint: stream("error")},
		WebSocket: []string{channel.Tunnel + channel.PortForward, channel.V4},
	})
	return tunnel{session}, err
}

// upload sends r to the pod and then half-closes, where the protocol can. It
// returns r's error; the session's is for download to report.
func (t tunnel) upload(r io.Reader) error {
	readErr, sendErr := t.SendFrom(payload, r)
	if readErr == nil && sendErr == nil {
		_ = t.CloseSend(payload)
	}
	return readErr
}

// download writes the pod's data to w until the pod is done with the connection,
// and returns nil if all of it came. It calls halfClosed, from another goroutine,
// if the pod stops sending but goes on receiving.
func (t tunnel) download(w io.Writer, halfClosed func()) error {
	var state tunnelState
	if !t.Streams {
		state.preamble = [2]int{2, 2}
	}
	buf := make([]byte, channel.BufferSize)
	for {
		before := state
		event, err := t.Receive(buf)
		if data := state.record(event); len(data) > 0 {
			if _, err := w.Write(data); err != nil {
				return err
			}
		}
		switch {
		case err != nil, state.closed[payload] && state.closed[complaint]:
			return state.outcome(err, t.Streams)
		case state.failed() && !before.failed():
			t.CloseWhenQuiet(complaintDelay, io.EOF)
		case !state.failed() && state.closed[payload] && !before.closed[payload]:
			defer time.AfterFunc(complaintDelay, halfClosed).Stop()
		}
	}
}

// tunnelState is what the node has said about a connection, by channel.
type tunnelState struct {
	preamble  [2]int // bytes still to skip: a plain WebSocket starts with the port's number
	closed    [2]bool
	reset     bool
	complaint []byte
}

// record takes note of an event, and returns the pod's data in it.
func (s *tunnelState) record(event channel.Event) []byte {
	id := event.Channel
	if id > complaint {
		return nil
	}
	skip := min(s.preamble[id], len(event.Data))
	s.preamble[id] -= skip
	data := event.Data[skip:]
	s.reset = s.reset || event.Reset && id == payload && !s.closed[id]
	s.closed[id] = s.closed[id] || event.Closed
	if id == payload {
		return data
	}
	s.complaint = append(s.complaint, data[:min(len(data), maxStatusBytes-len(s.complaint))]...)
	return nil
}

func (s *tunnelState) failed() bool { return s.reset || len(s.complaint) > 0 }

// outcome judges a connection, given why its session ended, if it did. Without
// streams, the session's orderly end is the only way to end the data.
func (s *tunnelState) outcome(ended error, streams bool) error {
	switch {
	case len(s.complaint) > 0:
		return fmt.Errorf("%w: %s", rest.ErrInterrupted, s.complaint)
	case s.reset:
		return fmt.Errorf("%w: the node reset the connection", rest.ErrInterrupted)
	case s.closed[payload], !streams && errors.Is(ended, io.EOF):
		return nil
	case errors.Is(ended, io.EOF):
		return fmt.Errorf("%w: the server closed the tunnel", rest.ErrInterrupted)
	}
	return fmt.Errorf("%w: the tunnel was lost: %w", rest.ErrInterrupted, ended)
}
