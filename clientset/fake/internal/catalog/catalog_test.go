package catalog_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake/internal/catalog"
)

// resourceClients returns the type of each client in the clientset, by the type of its objects.
func resourceClients() map[reflect.Type]reflect.Type {
	clients := map[reflect.Type]reflect.Type{}
	for group := range reflect.TypeFor[*clientset.Clientset]().Methods() {
		if group.Type.NumOut() != 1 || !strings.Contains(group.Name, "V") {
			continue
		}
		for accessor := range group.Type.Out(0).Methods() {
			client := accessor.Type.Out(0)
			method, ok := client.MethodByName("Get")
			if !ok {
				method, _ = client.MethodByName("Create")
			}
			clients[method.Type.Out(0)] = client
		}
	}
	return clients
}

func TestEachClientHasExactlyTheVerbsOfItsResource(t *testing.T) {
	clients := resourceClients()
	require.Len(t, clients, len(catalog.Kinds()))
	for _, kind := range catalog.Kinds() {
		served := slices.Clone(kind.Verbs)
		for _, sub := range kind.Subresources {
			for _, verb := range sub.Verbs {
				served = append(served, verb+sub.Name)
			}
		}
		for method := range strings.FieldsSeq(`Get List Watch Create Update Patch Delete DeleteCollection GetStatus UpdateStatus
			GetScale UpdateScale PatchScale GetApproval UpdateApproval GetResize UpdateResize CreateToken`) {
			_, has := clients[reflect.TypeOf(kind.New())].MethodByName(method)
			require.Equal(t, slices.Contains(served, strings.ToLower(method)), has, "%s of %T", method, kind.New())
		}
	}
}
