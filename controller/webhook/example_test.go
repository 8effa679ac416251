package webhook_test

import (
	"context"
	"errors"
	"log"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/rest"
)

var (
	databases    = typed.Resource{Group: "db.example.com", Version: "v1", Kind: "Database", Plural: "databases", Namespaced: true}
	oldDatabases = typed.Resource{Group: "db.example.com", Version: "v1alpha1", Kind: "Database", Plural: "databases", Namespaced: true}
)

type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              DatabaseSpec `json:"spec"`
}

type DatabaseSpec struct {
	Engine   string             `json:"engine,omitempty"`
	Replicas int32              `json:"replicas"`
	Storage  *resource.Quantity `json:"storage,omitempty"`
}

type OldDatabase struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              OldDatabaseSpec `json:"spec"`
}

type OldDatabaseSpec struct {
	Engine string `json:"engine,omitempty"`
	Size   int32  `json:"size"`
}

func toV1(old *OldDatabase) (*Database, error) {
	return &Database{Spec: DatabaseSpec{Engine: old.Spec.Engine, Replicas: old.Spec.Size}}, nil
}

func fromV1(db *Database) (*OldDatabase, error) {
	return &OldDatabase{Spec: OldDatabaseSpec{Engine: db.Spec.Engine, Size: db.Spec.Replicas}}, nil
}

func newHooks() *webhook.Hooks {
	hooks := webhook.New()
	webhook.Default(hooks, databases, func(_ context.Context, db *Database) error {
		if db.Spec.Engine == "" {
			db.Spec.Engine = "postgres"
		}
		return nil
	})
	webhook.Validate(hooks, databases, func(ctx context.Context, old, db *Database) error {
		if db.Spec.Replicas == 2 {
			webhook.Warn(ctx, "two replicas have no quorum once one fails")
		}
		if old != nil && db.Spec.Engine != old.Spec.Engine {
			return field.Invalid(field.NewPath("spec", "engine"), db.Spec.Engine, "cannot change")
		}
		return nil
	})
	webhook.ValidateDelete(hooks, databases, func(_ context.Context, db *Database) error {
		if db.Labels["protected"] == "true" {
			return errors.New("remove the label protected first")
		}
		return nil
	})
	webhook.Convert(hooks, oldDatabases, databases, toV1, fromV1)
	return hooks
}

func Example() {
	ctx, hooks := context.Background(), newHooks()
	err := hooks.Serve(ctx, webhook.Options{CertDir: "/etc/webhook/tls"})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleSelfSigned() {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	runControllers := func(ctx context.Context) error { <-ctx.Done(); return nil }

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() {
		defer stop() // without its webhooks, the operator ends
		served <- newHooks().Serve(ctx, webhook.Options{
			SelfSigned: &webhook.SelfSigned{Client: client, Namespace: cfg.Namespace, Service: "db-operator"},
		})
	}()
	err = runControllers(ctx)
	stop()
	err = errors.Join(err, <-served)
	if err != nil {
		log.Fatal(err)
	}
}
