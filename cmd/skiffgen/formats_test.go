package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// A meter has the types that skiffgen chooses for formats and numbers.
type meter struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Since    *metav1.Time       `json:"since,omitempty"`
		Every    []metav1.Duration  `json:"every,omitzero"`
		Readings map[string]float64 `json:"readings,omitzero"`
	} `json:"spec"`
}

func TestWhatAServerStoresDecodesAndSurvivesAnUpdate(t *testing.T) {
	t.Parallel()
	definition := crd("Meter", "since: {type: string, format: date-time}, every: "+listOf("{type: string, format: duration}")+
		", readings: {type: object, additionalProperties: {type: number}}")
	requireCode(t, generate(t, definition, "-")["a/v1/types_gen.go"], "Since *metav1.Time", "Every []metav1.Duration", "Readings map[string]float64")
	clustertest.InstallCRD(t, clustertest.Config(t), definition)
	meters := typed.For[*meter](clustertest.Client(t), typed.Resource{
		Group: "a.example.com", Version: "v1", Kind: "Meter", Plural: "meters", Namespaced: true,
	}).Namespace("default")

	const path = "/apis/a.example.com/v1/namespaces/default/meters"
	durations := []any{"1d", "2 Weeks", "1 hr 30 minutes", "3d12h", "250 millis", "1.5h"}
	read := map[string]*meter{}
	for name, spec := range map[string]object{
		"time":      {"since": "2026-02-03t04:05:06z"},
		"durations": {"every": durations},
		"number":    {"readings": object{"large": int64(1)<<53 + 1, "negative": -(int64(1)<<62 + 1), "small": 0.1}},
	} {
		send(t, "POST", path, encode(t, object{"apiVersion": "a.example.com/v1", "kind": "Meter", "metadata": object{"name": name}, "spec": spec}))
		m, err := meters.Get(t.Context(), name, rest.GetOptions{})
		require.NoError(t, err)
		m.Labels, read[name] = map[string]string{"updated": "yes"}, m
		_, err = meters.Update(t.Context(), m, rest.UpdateOptions{})
		require.NoError(t, err)
		require.Equal(t, spec, child(decode(t, send(t, "GET", path+"/"+name, nil)), "spec"))
	}
	require.Equal(t, time.Date(2026, 2, 3, 4, 5, 6, 0, time.UTC), read["time"].Spec.Since.UTC())
	for i, text := range durations {
		want, err := strfmt.ParseDuration(text.(string))
		require.NoError(t, err)
		require.Equal(t, want, read["durations"].Spec.Every[i].Duration, text)
	}
}
