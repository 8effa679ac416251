// Package logtest collects log lines, for tests to look at.
package logtest

import (
	"log/slog"
	"strings"
	"sync"
)

// Buffer holds log lines as text. It is safe for concurrent use, and the zero
// value is ready.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

// Logger returns a logger that writes to the buffer.
func (b *Buffer) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *Buffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
