package server

import (
	"encoding/json"
	"errors"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

// The shapes that an Accept header can ask for in place of the whole object.
const (
	asMetadata     = "PartialObjectMetadata"
	asMetadataList = "PartialObjectMetadataList"
	asTable        = "Table"

	metaVersion = "meta.k8s.io/v1"
)

// A format is the form of a reply. The zero value is whole objects in JSON.
type format struct {
	yaml bool
	as   string
}

// negotiate returns the first format in the Accept header that suits the request.
func negotiate(r *Request) (format, error) {
	accept := r.HTTP.Header.Get("Accept")
	if accept == "" {
		return format{}, nil
	}
	metadata := asMetadata
	if r.Verb == "list" || r.Verb == "deletecollection" {
		metadata = asMetadataList
	}
	for clause := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(clause)
		f := format{yaml: mediaType == runtime.ContentTypeYAML, as: params["as"]}
		encodable := mediaType == runtime.ContentTypeJSON || mediaType == "*/*" || mediaType == "application/*" || f.yaml && r.Verb != "watch"
		if encodable && (f.as == "" || (f.as == metadata || f.as == asTable) && params["g"]+"/"+params["v"] == metaVersion) {
			return f, nil
		}
	}
	return format{}, registry.Failure(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
		kinds.Unsupported("replies in JSON or YAML, and cannot answer this request in %s", accept).Error())
}

func (c *call) sendObject(code int, obj *registry.Object) error {
	if obj.GetKind() == "Status" && obj.GetAPIVersion() == "v1" {
		return c.send(code, obj.Object)
	}
	return c.send(code, c.shape(obj))
}

// shape returns an object in the call's format.
func (c *call) shape(obj *registry.Object) any {
	switch c.format.as {
	case asMetadata:
		return metadataOf(obj)
	case asTable:
		return c.table(&registry.List{ListMeta: metav1.ListMeta{ResourceVersion: obj.GetResourceVersion()}, Items: []*registry.Object{obj}})
	}
	return obj.Object
}

func metadataOf(obj *registry.Object) map[string]any {
	return map[string]any{"apiVersion": metaVersion, "kind": asMetadata, "metadata": obj.Object["metadata"]}
}

func (c *call) sendList(list *registry.List) error {
	if c.format.as == asTable {
		return c.send(http.StatusOK, c.table(list))
	}
	kind := c.target.Kind
	reply := struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ListMeta  `json:"metadata"`
		Items           []map[string]any `json:"items"`
	}{metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.ListKind}, list.ListMeta, []map[string]any{}}
	if c.format.as == asMetadataList {
		reply.TypeMeta = metav1.TypeMeta{APIVersion: metaVersion, Kind: asMetadataList}
	}
	for _, obj := range list.Items {
		item := obj.Object
		if c.format.as == asMetadataList {
			item = metadataOf(obj)
		} else if !kind.Custom() {
			item = maps.Clone(item)
			delete(item, "apiVersion")
			delete(item, "kind")
		}
		reply.Items = append(reply.Items, item)
	}
	return c.send(http.StatusOK, reply)
}

// table returns the two columns that every kind has.
func (c *call) table(list *registry.List) map[string]any {
	include := metav1.IncludeObjectPolicy(c.HTTP.URL.Query().Get("includeObject"))
	rows := []any{}
	for _, obj := range list.Items {
		if obj.GetName() == "" {
			continue // a bookmark
		}
		row := map[string]any{"cells": []string{obj.GetName(), duration.HumanDuration(time.Since(obj.GetCreationTimestamp().Time))}}
		if include == metav1.IncludeObject {
			row["object"] = obj.Object
		} else if include != metav1.IncludeNone {
			row["object"] = metadataOf(obj)
		}
		rows = append(rows, row)
	}
	return map[string]any{
		"apiVersion": metaVersion, "kind": asTable, "metadata": list.ListMeta, "rows": rows,
		"columnDefinitions": []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}, {Name: "Age", Type: "string"}},
	}
}

func (c *call) send(code int, reply any) error {
	marshal, mediaType := json.Marshal, runtime.ContentTypeJSON
	if c.format.yaml {
		marshal, mediaType = yaml.Marshal, runtime.ContentTypeYAML
	} else if c.flag("pretty") {
		marshal = func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") }
	}
	data, err := marshal(reply)
	if err != nil {
		return err
	}
	c.sendBytes(code, mediaType, data)
	return nil
}

func (c *call) sendBytes(code int, mediaType string, data []byte) {
	c.writer.Header().Set("Content-Type", mediaType)
	c.writer.WriteHeader(code)
	_, _ = c.writer.Write(data) // fails only if the client has gone
}

func (c *call) fail(err error) {
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		c.writer.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	_ = c.send(int(status.Code), status) // a Status always encodes
}

// statusOf returns the Status in err. Any other error is a bare 500.
func statusOf(err error) metav1.Status {
	status := metav1.Status{Message: err.Error()}
	if known := apierrors.APIStatus(nil); errors.As(err, &known) {
		status = known.Status()
	}
	if status.Code == 0 {
		status.Code = http.StatusInternalServerError
	}
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	return status
}
