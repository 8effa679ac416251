package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

// Versions have a fixed width, so that they can be changed in place.
const firstVersion = 100_000_000

// recording is pods from the real server as watch frames, ready to be sent
// faster than that server could.
type recording []frame

type frame struct {
	name             string
	added, modified  []byte // the frame up to the object
	object           []byte
	version, initial []byte // version lies within object
}

// record makes n frames, repeating the pods under new names if it must.
func record(pods []corev1.Pod, n int) recording {
	frames := make(recording, n)
	for i := range frames {
		pod := pods[i%len(pods)]
		if i >= len(pods) {
			pod.Name, pod.UID = fmt.Sprintf("%s-%x", pod.Name, i/len(pods)), uuid.NewUUID()
		}
		pod.ResourceVersion = strconv.Itoa(firstVersion + i)
		object := envelope("Pod", &pod)
		at := bytes.Index(object, append([]byte{6<<3 | 2, 9}, pod.ResourceVersion...)) + 2
		frames[i] = frame{
			name: pod.Name, added: frameHeader("ADDED", object), modified: frameHeader("MODIFIED", object),
			object: object, version: object[at : at+9], initial: []byte(pod.ResourceVersion),
		}
	}
	return frames
}

func envelope(kind string, obj interface{ Marshal() ([]byte, error) }) []byte {
	unknown := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: work.Must(obj.Marshal())}
	return append([]byte("k8s\x00"), work.Must(unknown.Marshal())...)
}

func frameHeader(eventType string, object []byte) []byte {
	event := work.Must((&metav1.WatchEvent{Type: eventType, Object: runtime.RawExtension{Raw: object}}).Marshal())
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event[:len(event)-len(object)]...)
}

// replay serves a recording to one worker, which steers it through /replay.
// Only the one open watch touches the frames.
type replay struct {
	frames  recording
	present int
	next    int // the frame to update
	version int
	times   []int64 // when each paced event was sent
	orders  chan func(*stream)
}

// serve starts a replay server over TLS and HTTP/2, as the real one speaks.
func (frames recording) serve() (server work.Server, stop func()) {
	for _, f := range frames {
		copy(f.version, f.initial)
	}
	r := &replay{frames: frames, present: len(frames), version: firstVersion + len(frames), orders: make(chan func(*stream))}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/", r.serveGet)
	mux.HandleFunc("POST /replay/{order}", r.serveOrder)
	s := httptest.NewUnstartedServer(mux)
	s.EnableHTTP2 = true
	s.StartTLS()
	return work.Server{Host: s.URL, CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})}, s.Close
}

// stream is a watch. If it is compressed, each flush ends a gzip member, as on
// the real server.
type stream struct {
	http.ResponseWriter
	gzip     *gzip.Writer // nil unless it is compressed
	inMember bool
	ended    bool
}

func (s *stream) send(header, object []byte) {
	var w io.Writer = s.ResponseWriter
	if s.gzip != nil {
		if !s.inMember {
			s.gzip.Reset(w)
		}
		w, s.inMember = s.gzip, true
	}
	_, _ = w.Write(header) // a worker that has gone reports its own failure
	_, _ = w.Write(object)
}

func (s *stream) flush() {
	if s.inMember {
		_, _, s.inMember = s.gzip.Flush(), s.gzip.Close(), false
	}
	s.ResponseWriter.(http.Flusher).Flush()
}

func (r *replay) serveGet(w http.ResponseWriter, req *http.Request) {
	query, version := req.URL.Query(), strconv.Itoa(r.version)
	if !query.Has("watch") {
		http.Error(w, "only watches are recorded", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	s := &stream{ResponseWriter: w}
	defer s.flush()
	if query.Has("sendInitialEvents") {
		if req.Header.Get("Accept-Encoding") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			s.gzip = work.Must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		}
		for _, f := range r.frames[:r.present] {
			s.send(f.added, f.object)
		}
		end := envelope("Pod", &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: version, Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
		}})
		s.send(frameHeader("BOOKMARK", end), end)
	}
	for !s.ended {
		s.flush()
		select {
		case order := <-r.orders:
			order(s)
		case <-req.Context().Done():
			return
		}
	}
}

func (r *replay) serveOrder(w http.ResponseWriter, req *http.Request) {
	n, _ := strconv.Atoi(req.FormValue("n"))
	rate, _ := strconv.Atoi(req.FormValue("rate"))
	onWatch := func(order func(*stream)) {
		done := make(chan struct{})
		select {
		case r.orders <- func(s *stream) { order(s); close(done) }:
			<-done
		case <-req.Context().Done():
		}
	}
	switch order := req.PathValue("order"); order {
	case "empty":
		r.present = 0
	case "names":
		for _, f := range r.frames[:n] {
			fmt.Fprintln(w, f.name)
		}
	case "times":
		for _, sent := range r.times {
			fmt.Fprintln(w, sent)
		}
	case "expire":
		onWatch(func(s *stream) {
			status := envelope("Status", &apierrors.NewResourceExpired("too old").ErrStatus)
			s.send(frameHeader("ERROR", status), status)
			s.ended = true
		})
	case "add", "update":
		onWatch(func(s *stream) { fmt.Fprintln(w, r.change(s, order == "add", n, rate), r.version) })
	}
}

// change sends n events, and returns the name in the last.
func (r *replay) change(s *stream, add bool, n, rate int) (name string) {
	start := time.Now()
	for i := range n {
		f := r.frames[r.next%len(r.frames)]
		r.next, r.version, name = r.next+1, r.version+1, f.name
		copy(f.version, strconv.Itoa(r.version))
		if rate > 0 {
			r.times = append(r.times, time.Now().UnixNano())
		}
		if add {
			s.send(f.added, f.object)
		} else {
			s.send(f.modified, f.object)
		}
		if rate > 0 {
			s.flush()
			time.Sleep(time.Until(start.Add(time.Duration(i+1) * time.Second / time.Duration(rate))))
		}
	}
	return name
}
