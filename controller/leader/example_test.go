package leader_test

import (
	"context"
	"errors"
	"log"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/controller/leader"
)

func ExampleRun() {
	var (
		ctx = context.Background()
		cs  *clientset.Clientset
		c   *controller.Controller
	)

	for {
		err := leader.Run(ctx, cs.REST(), leader.Options{Namespace: "web", Name: "site-operator"}, c.Run)
		if ctx.Err() != nil {
			return // asked to stop
		}
		if !errors.Is(err, leader.ErrLost) {
			log.Fatal(err)
		}
	}
}
