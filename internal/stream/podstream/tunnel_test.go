package podstream

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/rest"
)

func TestOnlyAnUnexplainedCloseIsACleanEnd(t *testing.T) {
	closed := channel.Event{Channel: payload, Closed: true}
	reset := channel.Event{Channel: payload, Closed: true, Reset: true}
	refused := channel.Event{Channel: complaint, Data: []byte("connection refused")}
	outcome := func(events ...channel.Event) error {
		var s tunnelState
		for _, event := range events {
			s.record(event)
		}
		return s.outcome(io.EOF, true)
	}
	require.NoError(t, outcome(closed))
	require.NoError(t, outcome(closed, reset), "the data was complete")
	require.ErrorIs(t, outcome(), rest.ErrInterrupted)
	require.ErrorIs(t, outcome(reset), rest.ErrInterrupted)
	require.ErrorContains(t, outcome(closed, refused), "connection refused")
}

func TestAPlainWebSocketsPortNumberIsNotData(t *testing.T) {
	client := serve(t, rest.Config{}, sends(channel.V4, "\x00P", "\x01P\x00", "\x00\x00data"))
	conn, err := Dial(t.Context(), client, "/portforward", 80, "web:80")
	require.NoError(t, err)
	defer conn.Close()
	data, err := io.ReadAll(conn)
	require.Equal(t, "data", string(data))
	require.ErrorIs(t, err, rest.ErrInterrupted, "the server hung up without a close frame")
}
