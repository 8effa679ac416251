package rest_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/rest"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func TestEndlessRepliesStopAtTheLimit(t *testing.T) {
	plain := strings.Repeat("x", 64<<10)
	for encoding, chunk := range map[string]string{"": plain, "gzip": gzipped(plain)} {
		for _, code := range []int{200, 500} {
			synctest.Test(t, func(t *testing.T) {
				written := 0
				client := scripted(t, rest.Config{MaxObjectBytes: 1 << 20}, func(req *http.Request) (*http.Response, error) {
					return replyWith(req, code, func(w io.Writer) {
						for ; ; written += len(plain) {
							if _, err := io.WriteString(w, chunk); err != nil {
								return
							}
						}
					}, "Content-Encoding", encoding)
				})
				err := failure(t, client, get)
				require.ErrorIs(t, err, rest.ErrTooLarge)
				require.Equal(t, code == 500, apierrors.IsInternalError(err))
				synctest.Wait()
				require.Less(t, written, 2<<20)
			})
		}
	}
}

func TestAReplyOfExactlyTheLimitIsRead(t *testing.T) {
	client := scripted(t, rest.Config{MaxObjectBytes: 4}, func(req *http.Request) (*http.Response, error) { return reply(200, req.URL.Path) })
	require.Equal(t, "/abc", read(t, client, rest.Request{Path: "/abc"}))
	require.ErrorIs(t, failure(t, client, rest.Request{Path: "/abcd"}), rest.ErrTooLarge)
}

func TestGzipIsAskedForOnlyWhereItPays(t *testing.T) {
	asked := func(config rest.Config, r rest.Request) string {
		return read(t, scripted(t, config, func(req *http.Request) (*http.Response, error) {
			return reply(200, req.Header.Get("Accept-Encoding"))
		}), r)
	}
	require.Equal(t, "gzip", asked(rest.Config{}, get))
	require.Empty(t, asked(rest.Config{}, stream))
	require.Equal(t, "gzip", asked(rest.Config{}, rest.Request{Stream: true, Query: rest.ListOptions{Watch: true}.Query()}))
	require.Empty(t, asked(rest.Config{}, create))
	require.Empty(t, asked(rest.Config{DisableCompression: true}, get))
	for _, host := range []string{"localhost", "127.0.0.1:6443", "[::1]:6443"} {
		require.Empty(t, asked(rest.Config{Host: host}, get))
	}
}

func TestEachGzipMemberOfAStreamArrivesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := make(chan string)
		defer close(events)
		client := scripted(t, rest.Config{}, func(req *http.Request) (*http.Response, error) {
			return replyWith(req, 200, func(w io.Writer) {
				for event := range events {
					fmt.Fprint(w, gzipped(event))
				}
			}, "Content-Encoding", "gzip")
		})
		resp, err := client.Do(t.Context(), stream)
		require.NoError(t, err)
		defer resp.Body.Close()
		for _, event := range []string{"added", strings.Repeat("modified", 100), "deleted"} {
			events <- event
			got := make([]byte, 4096)
			n, err := io.ReadAtLeast(resp.Body, got, len(event))
			require.NoError(t, err)
			require.Equal(t, event, string(got[:n]))
		}
	})
}

func TestGzipGivesTheWholeTextOrAnError(t *testing.T) {
	var wire string
	client := scripted(t, rest.Config{}, func(*http.Request) (*http.Response, error) { return reply(200, wire, "Content-Encoding", "gzip") })
	rapid.Check(t, func(rt *rapid.T) {
		members := rapid.SliceOfN(rapid.String(), 1, 4).Draw(rt, "members")
		wire = ""
		for _, member := range members {
			wire += gzipped(member)
		}
		data, err := client.Read(t.Context(), get)
		require.NoError(rt, err)
		require.Equal(rt, strings.Join(members, ""), string(data))

		last := len(gzipped(members[len(members)-1]))
		wire = wire[:len(wire)-rapid.IntRange(1, last-1).Draw(rt, "lost")]
		_, err = client.Read(t.Context(), get)
		require.ErrorIs(rt, err, io.ErrUnexpectedEOF)
	})
}

type closeHook struct {
	io.Reader
	closed func()
}

func (h closeHook) Close() error {
	h.closed()
	return nil
}

func TestAWholeReplyIsClosedBeforeItsCallEnds(t *testing.T) {
	var sent context.Context
	atClose := errors.New("the body was not closed")
	client := scripted(t, rest.Config{}, func(req *http.Request) (*http.Response, error) {
		sent = req.Context()
		return &http.Response{StatusCode: http.StatusOK, Body: closeHook{strings.NewReader("all"), func() { atClose = sent.Err() }}}, nil
	})
	require.Equal(t, "all", read(t, client, get))
	require.NoError(t, atClose)
	require.Error(t, sent.Err())
}
