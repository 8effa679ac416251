package fake_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/rest"
)

// The operator here has a classic fault: it makes a thing, and only then writes down
// that it has. The runs must differ in just the ways that this allows.
func TestAScenarioIsCutShortAtEachWrite(t *testing.T) {
	var (
		lives    int
		outcomes [][3]int // things, lives, and lives before the second step
		atStep   int
	)
	fake.CrashAtEachWrite(t, fake.Scenario{
		Operator: func(ctx context.Context, cs *clientset.Clientset) error {
			lives++
			notes, things := cs.CoreV1().ConfigMaps("default"), cs.CoreV1().Secrets("default")
			for ; ctx.Err() == nil; time.Sleep(time.Second) {
				if _, err := notes.Get(ctx, "made", rest.GetOptions{}); err == nil {
					continue
				}
				if _, err := things.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "thing-"}}, rest.CreateOptions{}); err == nil {
					_, _ = notes.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "made"}}, rest.CreateOptions{})
				}
				_, _ = cs.CoreV1().Events("default").Create(ctx, &corev1.Event{ObjectMeta: metav1.ObjectMeta{GenerateName: "made-"}}, rest.CreateOptions{})
			}
			// A killed process cannot tidy up.
			assert.Error(t, things.DeleteCollection(context.WithoutCancel(ctx), rest.DeleteOptions{}, rest.ListOptions{}))
			return nil
		},
		Steps: []func(*testing.T, *fake.Server){
			func(*testing.T, *fake.Server) { lives = 0 },
			func(*testing.T, *fake.Server) { atStep = lives },
		},
		Check: func(t *testing.T, s *fake.Server) {
			things, err := s.Clientset().CoreV1().Secrets("default").List(t.Context(), rest.ListOptions{})
			require.NoError(t, err)
			outcomes = append(outcomes, [3]int{len(things.Items), lives, atStep})
		},
		Settle: 5500 * time.Millisecond,
	})
	assert.Equal(t, [][3]int{
		{1, 1, 1},
		{2, 1, 1}, {2, 2, 2}, {2, 2, 1}, {1, 2, 1},
		{1, 1, 1}, {1, 2, 2}, {1, 2, 1}, {2, 2, 1},
	}, outcomes)
}
