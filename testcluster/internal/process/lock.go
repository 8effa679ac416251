package process

import (
	"errors"
	"io"
)

// ErrLocked means that a lock is held by someone else.
var ErrLocked = errors.New("the lock is held")

// TryLock takes an exclusive lock on the file at path, which it creates if need
// be, or returns ErrLocked. The lock lasts until Close or the end of the process.
func TryLock(path string) (io.Closer, error) { return tryLock(path) }
