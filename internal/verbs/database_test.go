package verbs_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// database is a custom kind with the tags that operators really have. Its schema
// also has a "newer" field in the spec, the backup and each user.
type database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   databaseSpec `json:"spec,omitempty"`
	Status struct {
		Phase         string `json:"phase,omitempty"`
		ReadyReplicas int    `json:"readyReplicas"`
	} `json:"status,omitempty"`
}

type databaseSpec struct {
	SecretName string               `json:"secretName"`
	Size       int                  `json:"size,omitempty"`
	TLS        bool                 `json:"tls"`
	CPU        *resource.Quantity   `json:"cpu,omitempty"`
	Every      metav1.Duration      `json:"every,omitempty"`
	Selector   metav1.LabelSelector `json:"selector,omitempty"`
	Users      []user               `json:"users,omitempty"`
	Backup     *backup              `json:"backup,omitempty"`
}

type user struct {
	Login string `json:"login"`
	Admin bool   `json:"admin"`
	Role  string `json:"role,omitempty"`
}

type backup struct {
	Target string `json:"target,omitempty"`
}

func (b *backup) UnmarshalJSON(data []byte) error {
	type plain backup
	return json.Unmarshal(data, (*plain)(b))
}

var databaseResource = typed.Resource{Group: "example.com", Version: "v1", Kind: "Database", Plural: "databases", Namespaced: true}

// databasesOn installs the CRD, and returns clients of a fresh namespace.
func databasesOn(t *testing.T, client *rest.Client) (typed.Client[*database], typed.Client[*unstructured.Unstructured]) {
	clustertest.InstallCRD(t, clustertest.Config(t), `
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.readyReplicas}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {phase: {type: string}, readyReplicas: {type: integer}}}
          spec:
            type: object
            required: [secretName]
            properties:
              secretName: {type: string}
              size: {type: integer, default: 3}
              tls: {type: boolean, default: true}
              cpu: {x-kubernetes-int-or-string: true}
              every: {type: string}
              newer: {type: string}
              selector: {type: object, x-kubernetes-map-type: atomic, x-kubernetes-preserve-unknown-fields: true}
              backup: {type: object, properties: {target: {type: string}, newer: {type: string}}}
              users:
                type: array
                items:
                  type: object
                  properties: {login: {type: string}, admin: {type: boolean}, role: {type: string, default: reader}, newer: {type: string}}`)
	namespace := clustertest.Namespace(t)
	return typed.For[*database](client, databaseResource).Namespace(namespace),
		typed.For[*unstructured.Unstructured](clustertest.Client(t), databaseResource).Namespace(namespace)
}

func withSpec(name, spec string) *unstructured.Unstructured {
	var obj unstructured.Unstructured
	text := fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":"Database","metadata":{"name":%q},"spec":%s}`, name, spec)
	if err := obj.UnmarshalJSON([]byte(text)); err != nil {
		panic(err)
	}
	return &obj
}

// drawSpec draws a spec as a person might write it, which is not how Go would.
func drawSpec(t *rapid.T) string {
	spec := `{"secretName":` + rapid.SampledFrom([]string{`""`, `"db"`}).Draw(t, "secretName")
	for _, member := range [][]string{
		{"size", `0`, `5`},
		{"tls", `false`, `true`},
		{"cpu", `100`, `"0.5"`, `"1000m"`},
		{"every", `"1h"`, `"0s"`, `"90m"`},
		{"newer", `""`, `"x"`},
		{"selector", `{}`, `{"matchLabels":{}}`, `{"matchLabels":{"a":"b"},"matchExpressions":[]}`},
		{"backup", `{}`, `{"target":""}`, `{"target":"s3","newer":"x"}`},
		{"users", `[]`, `[{}]`, `[{"login":"a","admin":false},{"login":"b","role":"","newer":"x"}]`},
	} {
		if rapid.Bool().Draw(t, "has "+member[0]) {
			spec += fmt.Sprintf(",%q:%s", member[0], rapid.SampledFrom(member[1:]).Draw(t, member[0]))
		}
	}
	return spec + "}"
}
