package podstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/rest"
)

// The module hack/streamtest tests this package on real servers. The scripted
// ones here misbehave in ways that those cannot be made to.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, cfg rest.Config, handler http.HandlerFunc) *rest.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	cfg.Host = server.URL
	client, err := rest.NewClient(&cfg)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// sends is a server of WebSockets alone, which sends messages and hangs up.
func sends(protocol string, messages ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{protocol}})
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the client may have hung up first
		for _, message := range messages {
			if message == stay {
				<-conn.CloseRead(context.Background()).Done()
			}
			_ = conn.Write(context.Background(), websocket.MessageBinary, []byte(message))
		}
	}
}

const (
	stay    = "wait for the client to hang up"
	success = "\x03" + `{"status":"Success"}`
)

func TestOnlyAnExplicitStatusIsSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		messages []string
		want     error
	}{
		"success":                 {[]string{"\x01", "", "\x01out", "\x09ignored", success}, nil},
		"status in pieces":        {[]string{"\x01out", success[:9], "\x03" + success[9:]}, nil},
		"output after the status": {[]string{success, "\x01out"}, nil},
		"no hang-up":              {[]string{"\x01out", success, stay}, nil},
		"no status":               {[]string{"\x01out"}, rest.ErrExitUnknown},
		"half a status":           {[]string{"\x01out", success[:9]}, rest.ErrExitUnknown},
		"empty status":            {[]string{"\x01out", "\x03{}"}, rest.ErrExitUnknown},
		"endless status":          {[]string{"\x01out", "\x03" + strings.Repeat(" ", 2*maxStatusBytes), stay}, rest.ErrExitUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out bytes.Buffer
			client := serve(t, rest.Config{}, sends(channel.V5, c.messages...))
			require.ErrorIs(t, Exec(t.Context(), client, "/exec", rest.ExecOptions{Command: []string{"x"}, Stdout: &out}), c.want)
			require.Equal(t, "out", out.String())
		})
	}
}

func TestCancellingEndsAnExecWhoseOutputIsStuck(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.Read(make([]byte, 1))
		cancel()
	}()
	client := serve(t, rest.Config{}, sends(channel.V5, "\x01out", stay))
	require.ErrorIs(t, Attach(ctx, client, "/attach", rest.AttachOptions{Stdout: w}), context.Canceled)
}

func TestAProtocolWithoutExitCodesIsRefused(t *testing.T) {
	err := Attach(t.Context(), serve(t, rest.Config{}, sends("channel.k8s.io", stay)), "/attach", rest.AttachOptions{})
	require.ErrorContains(t, err, "speaks none of the WebSocket protocols")
}

func TestTimeoutCoversTheOpening(t *testing.T) {
	client := serve(t, rest.Config{Timeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	require.ErrorIs(t, Attach(t.Context(), client, "/attach", rest.AttachOptions{}), context.DeadlineExceeded)
}

func TestBadOptionsFailBeforeAnyRequest(t *testing.T) {
	client := serve(t, rest.Config{}, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	ctx := t.Context()
	_, dialErr := Dial(ctx, client, "/portforward", 65536, "")
	err := errors.Join(
		Exec(ctx, client, "/exec", rest.ExecOptions{}),
		Exec(ctx, client, "/attach", rest.ExecOptions{Command: []string{"x"}, Resize: make(chan rest.TerminalSize)}),
		dialErr,
		Copier{Client: client}.From(ctx, "", "local"),
	)
	require.EqualError(t, err, "the Command is empty\nResize is set without TTY\nthe port 65536 is not between 1 and 65535\na path is empty")
}
