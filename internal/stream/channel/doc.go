// Package channel carries the numbered byte channels of exec, attach and
// port-forward over one upgraded connection, whichever protocol the server
// speaks. It sits between package rest, which makes the connection, and
// podstream, which gives the channels their meaning.
//
// There are three protocols:
//
//   - SPDY, with a stream for each channel;
//   - the same inside a WebSocket, for port-forward from Kubernetes 1.31;
//   - WebSocket messages whose first byte is the channel. Only version 5 of
//     this can close one channel alone.
//
// A session has no queues. Its reader takes frames straight off the connection
// into the caller's buffer, so data, ends and resets are seen in the order in
// which they were sent, and a slow caller slows the sender.
package channel
