package controllerruntime_test

import (
	"log"

	ctrl "sigs.k8s.io/controller-runtime"

	skiffcache "github.com/kubeskiff/skiff/contrib/controllerruntime"
)

func ExampleNewCache() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		NewCache: skiffcache.NewCache,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func ExampleWithViewBytes() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		NewCache: skiffcache.WithViewBytes(64 << 20),
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
