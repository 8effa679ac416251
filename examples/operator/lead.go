package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"time"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller/leader"
)

var leaseDuration = flag.Duration("lease-duration", 15*time.Second, "how long a standby waits for a silent leader")

// lead runs work as the leader, and stands again whenever the Lease is lost.
func lead(ctx context.Context, cs *clientset.Clientset, home string, work func(context.Context) error) error {
	for {
		err := leader.Run(ctx, cs.REST(), leader.Options{Namespace: home, Name: name, LeaseDuration: *leaseDuration}, work)
		if !errors.Is(err, leader.ErrLost) {
			return err
		}
		slog.Warn("standing by", "error", err)
	}
}
