package controller_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func TestAStandbyWhoseAPIIsDownWritesNothingFromAKeptIndexOrLister(t *testing.T) {
	for _, code := range []int{hangs, http.StatusInternalServerError} {
		for _, indexed := range []bool{false, true} {
			onStage(t, func(t *testing.T, s *stage) {
				counter := s.owner("counter")
				s.owner("unrelated")
				secrets := informers.Start(t.Context(), s.children, informers.Options{})
				lister, err := secrets.Lister(t.Context())
				require.NoError(t, err)
				byOwner := listers.NewIndex(lister, controller.OwnerUID)
				count := func() int {
					if indexed {
						return len(byOwner.Keys(counter.UID))
					}
					return len(lister.List(labels.Everything()))
				}
				c := s.controller(func(ctx context.Context, owner *corev1.ConfigMap) (err error) {
					switch {
					case owner.Name == "unrelated" && owner.Data == nil:
						owner.Data = map[string]string{"done": ""}
						_, err = s.owners.Update(ctx, owner, rest.UpdateOptions{})
					case owner.Name == "counter" && count() == 0:
						_, err = s.createChild(ctx, owner)
					}
					return controller.Terminal(err)
				})
				c.Owns(secrets, func(controller.Change) bool { return false })
				time.Sleep(time.Minute)

				s.secrets.begin(code)
				leader := worldOn(t, &rest.Config{Host: s.client.URL("", nil).String(), Transport: s.secrets.next}, "default")
				_, err = leader.createChild(t.Context(), counter)
				require.NoError(t, err)
				run(t, c)
				s.reconciled(10 * time.Second)
				unrelated, err := s.owners.Get(t.Context(), "unrelated", rest.GetOptions{})
				require.NoError(t, err)
				assert.Contains(t, unrelated.Data, "done")
				assert.Contains(t, s.log.String(), "a lister or index that is behind")

				s.secrets.end()
				assert.Contains(t, s.reconciled(time.Minute), "counter")
				assert.Equal(t, 1, count())
			})
		}
	}
}

func TestAPassThatReadAnInformerThatWasBehindIsRepeated(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.owner("reader")
		s.owner("unrelated")
		secrets := informers.Start(t.Context(), s.children, informers.Options{})
		lister, err := secrets.Lister(t.Context())
		require.NoError(t, err)
		c := s.controller(func(_ context.Context, owner *corev1.ConfigMap) error {
			if owner.Name == "reader" {
				lister.Len()
			}
			return nil
		})
		c.Owns(secrets)
		s.secrets.begin(hangs)
		run(t, c)
		assert.ElementsMatch(t, []string{"reader", "unrelated"}, s.reconciled(10*time.Second))
		s.secrets.end()
		assert.Equal(t, []string{"reader"}, s.reconciled(time.Minute))
	})
}
