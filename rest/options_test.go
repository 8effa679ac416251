package rest

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
)

func TestOptionsHaveAndSendEveryFieldOfTheirTwins(t *testing.T) {
	type options interface{ Query() url.Values }
	for ours, twin := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[GetOptions]():    reflect.TypeFor[metav1.GetOptions](),
		reflect.TypeFor[ListOptions]():   reflect.TypeFor[metav1.ListOptions](),
		reflect.TypeFor[CreateOptions](): reflect.TypeFor[metav1.CreateOptions](),
		reflect.TypeFor[UpdateOptions](): reflect.TypeFor[metav1.UpdateOptions](),
		reflect.TypeFor[PatchOptions]():  reflect.TypeFor[metav1.PatchOptions](),
		reflect.TypeFor[ApplyOptions]():  reflect.TypeFor[metav1.ApplyOptions](),
		reflect.TypeFor[DeleteOptions](): reflect.TypeFor[metav1.DeleteOptions](),
	} {
		require.Empty(t, reflect.Zero(ours).Interface().(options).Query(), ours)
		fields := []reflect.StructField{{Name: "Pretty", Type: reflect.TypeFor[bool](), Tag: `json:"pretty"`}}
		for field := range twin.Fields() {
			if !field.Anonymous {
				fields = append(fields, field)
			}
		}
		for _, field := range fields {
			opts := reflect.New(ours).Elem()
			value := opts.FieldByName(field.Name)
			require.Equal(t, field.Type, value.Type(), "%s.%s", ours, field.Name)
			if field.Name == "Preconditions" {
				continue // they travel in the body
			}
			filler := randfill.NewWithSeed(1).NilChance(0).Funcs(func(p *metav1.DeletionPropagation, _ randfill.Continue) { *p = "Orphan" })
			for value.IsZero() {
				filler.Fill(value.Addr().Interface())
			}
			parameter, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			query := opts.Interface().(options).Query()
			require.True(t, len(query) == 1 && query.Has(parameter), "%s.%s gives %v", ours, field.Name, query)
		}
	}
}
