package selfsigned

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

// The resources that have a caBundle.
var (
	Mutating    = typed.Resource{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "MutatingWebhookConfiguration", Plural: "mutatingwebhookconfigurations"}
	Validating  = typed.Resource{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingWebhookConfiguration", Plural: "validatingwebhookconfigurations"}
	Definitions = typed.Resource{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions"}
)

// Caller is an object that tells the API server to call the webhooks.
type Caller struct {
	Resource typed.Resource
	Name     string
}

func (c Caller) client(client *rest.Client) typed.Client[*unstructured.Unstructured] {
	return typed.For[*unstructured.Unstructured](client, c.Resource)
}

// read returns nil for a caller that does not exist.
func (c Caller) read(ctx context.Context, client *rest.Client) (*unstructured.Unstructured, error) {
	obj, err := c.client(client).Get(ctx, c.Name, rest.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

// clientConfigs returns those in obj that lead to this server, by their JSON pointers.
func (k *Keeper) clientConfigs(obj *unstructured.Unstructured) map[string]map[string]any {
	if obj == nil {
		return nil
	}
	configs := map[string]map[string]any{}
	add := func(pointer string, webhook any) {
		members, _ := webhook.(map[string]any)
		config, _ := members["clientConfig"].(map[string]any)
		if k.calledBy(config) {
			configs[pointer+"/clientConfig"] = config
		}
	}
	conversion, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
	add("/spec/conversion/webhook", conversion)
	webhooks, _ := obj.Object["webhooks"].([]any)
	for i, webhook := range webhooks {
		add(fmt.Sprint("/webhooks/", i), webhook)
	}
	return configs
}

func (k *Keeper) calledBy(clientConfig map[string]any) bool {
	if service, ok := clientConfig["service"].(map[string]any); ok {
		return service["namespace"] == k.config.Namespace && service["name"] == k.config.Service
	}
	address, _ := clientConfig["url"].(string)
	target, err := url.Parse(address)
	return err == nil && slices.Contains(k.hosts, target.Hostname())
}

func caBundleOf(clientConfig map[string]any) bundle {
	encoded, _ := clientConfig["caBundle"].(string)
	data, _ := base64.StdEncoding.DecodeString(encoded) // the server has checked it
	return parseBundle(data)
}

// allTrust reports whether the callers trust the certificates of the last pass.
func (k *Keeper) allTrust(callers []*unstructured.Unstructured) bool {
	for _, obj := range callers {
		for _, config := range k.clientConfigs(obj) {
			if !caBundleOf(config).includes(k.state.trusted) {
				return false
			}
		}
	}
	return true
}

// publish makes a caller, as it was read, trust the Secret's certificates.
func (k *Keeper) publish(ctx context.Context, caller Caller, obj *unstructured.Unstructured) error {
	configs := k.clientConfigs(obj)
	if len(configs) == 0 && !k.unused[caller] {
		k.config.Log.WarnContext(ctx, "no caBundle to set: the object is missing, or has no webhook for these hosts",
			"kind", caller.Resource.Kind, "name", caller.Name, "hosts", k.hosts)
	}
	k.unused[caller] = len(configs) == 0

	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	var operations []operation
	for pointer, config := range configs {
		if has := caBundleOf(config); !has.includes(k.state.trusted) {
			wanted := append(has.foreign(), k.state.trusted...)
			operations = append(operations, operation{"add", pointer + "/caBundle", base64.StdEncoding.EncodeToString(wanted.encode())})
		}
	}
	if len(operations) == 0 {
		return nil
	}
	patch, err := json.Marshal(append(operations, operation{"replace", "/metadata/resourceVersion", obj.GetResourceVersion()}))
	if err == nil {
		_, err = caller.client(k.config.Client).Patch(ctx, caller.Name, types.JSONPatchType, patch, rest.PatchOptions{})
	}
	return err
}
